# A program whose kernels are all dropped starts, and can still use its device variables.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
cat >k.cu <<'EOF'
extern "C" int printf(const char *, ...);
#ifdef VARIABLE
__device__ long value = 7;
#endif
__device__ long undefined();
KERNEL unused_k(long *p) { *p = undefined(); }
int main() {
  long copy = 7, *memory;
#ifdef VARIABLE
  copy = 0;
  RUNTIME(MemcpyFromSymbol)(&copy, &value, sizeof copy);
#endif
  printf("%ld %d\n", copy, RUNTIME(Malloc)(&memory, 8));
}
EOF
for variable in -DVARIABLE -UVARIABLE; do
  compile_for "${SECTIONS[@]}" $variable k.cu
  run link_for k.o -Wl,--gc-sections -o app
  expect_image app ''
  run run_on ./app
  expect_output '7 0'
done
