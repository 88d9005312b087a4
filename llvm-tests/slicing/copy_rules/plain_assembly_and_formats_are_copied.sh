# Inline assembly that names no symbol, and a format string, are copied into each slice that uses them.
# The assembly's register `count` is not the variable of that name.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.cu <<'EOF'
DEVICE int vprintf(const char *, void *);
DEVICE __attribute__((noinline)) int lane() {
  int id;
  asm("{ .reg .u32 count; mov.u32 count, %%laneid; mov.u32 %0, count; }" : "=r"(id));
  return vprintf("a format", nullptr) + id;
}
extern "C" { __device__ int count; }
KERNEL a() { count = lane(); }
KERNEL b() { count = -lane(); }
EOF
cudacc k.cu

save_slices preopt.bc k.o --arch sm_80
expect_slices_with 2 %laneid
expect_slices_with 2 'private unnamed_addr constant [9 x i8]'
