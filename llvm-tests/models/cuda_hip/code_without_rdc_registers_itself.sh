# An object compiled with `-fno-gpu-rdc` registers its own kernels, so the link does not register them a second time.
# FOR-EACH: PLATFORM cuda hip

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

compile_without_rdc() {
  case $PLATFORM in
    cuda) gpucc -fno-offload-lto -fno-gpu-rdc "$1" ;;
    # clang 22 runs the linker wrapper while it compiles such HIP code, with --emit-fatbin-only.
    hip) gpucc ${B:+"$B"} -fno-gpu-rdc "$1" ;;
  esac
}

build_and_record_calls() {
  compile_without_rdc k.cu
  gpulink k.o -o app
  ./app
}

build_main() {
  compile_without_rdc main.cu
  link_for main.o "$@"
}

echo 'KERNEL k() {} int main() {}' >k.cu
run build_and_record_calls
expect_count 1 'kernel k'
expect_lacks 'offlink: warning'

write_program main.cu <<'EOF'
KERNEL k(long *p) { *p = 5; }
int main() { printf("%ld\n", launch(k)); }
EOF
expect_both_print 5 build_main
