# Writes and compiles CUDA and HIP programs that run on the emulated GPUs.

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

# Runs `cudacc` or `hipcc`, as PLATFORM says. The emulator's ROCm loads no newer code object than version 5.
gpucc() {
  case $PLATFORM in
    cuda) cudacc "$@" ;;
    hip) hipcc -mcode-object-version=5 "$@" ;;
  esac
}

# Writes its input to the named file, after the declarations of `launch` and `printf`.
write_program() {
  {
    echo "#include \"$FIXTURES/runtime/launch.h\""
    echo 'extern "C" int printf(const char *, ...);'
    cat
  } >"$1"
}

# Writes main.cu and lib.cu, which each have a kernel. Together they print "42 7".
write_main_and_library() {
  write_program main.cu <<'EOF'
DEVICE int scale(int);
extern "C" int library();
KERNEL first(long *p) { *p = scale(*p); }
int main() { printf("%ld %d\n", launch(first, 21), library()); }
EOF
  write_program lib.cu <<'EOF'
DEVICE int scale(int x) { return 2 * x; }
KERNEL second(long *p) { *p = 7; }
extern "C" int library() { return launch(second); }
EOF
}
