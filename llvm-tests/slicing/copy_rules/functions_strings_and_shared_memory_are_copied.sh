# Each slice gets its own internal copy of the functions, string literals and shared memory that it uses.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/slicing/support/compile.sh
source "$SUPPORT/compile.sh"
# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.cu <<'EOF'
__shared__ int tile[32];
DEVICE __attribute__((noinline)) int helper(int i) {
  tile[i] += "a literal"[i];
  return tile[0];
}
KERNEL a(int *p) { *p = helper(*p); }
KERNEL b(int *p) { *p = helper(*p + 1); }
EOF
gpucc k.cu

save_slices preopt.bc k.o --arch "$ARCH"
expect_slices_with 2 'define internal'
expect_slices_with 2 '@tile = internal'
expect_slices_with 2 'c"a literal'
