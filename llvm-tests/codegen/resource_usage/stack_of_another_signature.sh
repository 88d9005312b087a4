# An address-taken function that an indirect call cannot reach, since its signature differs, does not push the
# kernel's stack over the hardware's limit.

# shellcheck source=llvm-tests/codegen/support/stack.sh
source "$SUPPORT/stack.sh"

compile_work <<'EOF'
NOINLINE long small(long x) { return x + 1; }
__device__ long (*pointer)(long) = small;

__device__ __attribute__((noinline)) long unrelated(long x, long y) {
  volatile char bytes[70000];
  bytes[x] = y;
  return bytes[y];
}
__device__ long (*other)(long, long) = unrelated;

__device__ __attribute__((noinline)) long work(long x) {
  volatile char bytes[70000];
  bytes[x] = 1;
  return pointer(x) + bytes[x];
}
long work(long x) { return small(x) + 1; }
EOF
expect_work_runs_right
