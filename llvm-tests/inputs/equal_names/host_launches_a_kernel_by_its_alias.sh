# The host can launch a kernel by an alias. In PTX, the alias keeps the kernel's launch bounds.
# FOR-EACH: PLATFORM hip cuda

cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);

#if defined __CUDA_ARCH__ || defined __HIP_DEVICE_COMPILE__
KERNEL scale(long *p);
#else
KERNEL scale(long *p) {}
#endif

int main() { printf("%ld\n", launch(scale, 6)); }
EOF
echo 'KERNEL __attribute__((launch_bounds(64))) body(long *p) { *p *= 7; }' >kernel.cpp

# Makes kernel.ll, in which `scale` is an alias of `body`.
compile_kernel_with_alias() {
  compile_for "$@" kernel.cpp --offload-device-only -S -emit-llvm -o kernel.ll
  echo '@scale = alias void (ptr), ptr @body' >>kernel.ll
}

compile_for -g main.cpp
compile_kernel_with_alias -g
opt kernel.ll -o kernel.bc
run link_for -g main.o -Xoffload-linker kernel.bc -o app
expect_output ''
run run_on ./app
expect_output 42

if [[ $PLATFORM == cuda ]]; then
  compile_kernel_with_alias
  run offlink link kernel.ll --arch sm_80 --emit ptx -o -
  expect_count 2 '.maxntid 64'
fi
