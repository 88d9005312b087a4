# Dynamic shared memory gets the strictest alignment that any shard declares for it.

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
export PLATFORM=hip

cat >callee.cpp <<'EOF'
extern __shared__ __attribute__((aligned(16))) long pool[];
__device__ __attribute__((noinline)) long address_of_pool(long x) {
  long *volatile address = pool;
  address[x & 1] = x;
  return (long)address;
}
EOF
cat >main.cpp <<'EOF'
extern __shared__ char pool[];
__device__ long address_of_pool(long x);
KERNEL k(long *cell) {
  static __shared__ volatile char bytes[3];
  bytes[*cell] = pool[*cell] = 1;
  *cell = address_of_pool(*cell) % 16 + bytes[*cell];
}
extern "C" int printf(const char *, ...);
int main() { printf("%ld\n", launch(k, 0, 1, 64)); }
EOF
compile_for callee.cpp main.cpp

run link_for callee.o main.o -Wl,--wrapper-verbose,--offlink-shard-size="$USUAL_SHARDS" -o app
expect_sharded
run run_on ./app
expect_output 1
