# A function whose callers all pass a pointer to constant memory may hold a write through it, as long as that never runs.

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
export PLATFORM=hip

cat >k.cpp <<'EOF'
struct Words { long all[8]; };
__constant__ Words first = {{1, 2, 3, 4}}, second = {{5, 6, 7, 8}};
__device__ __attribute__((noinline)) long get(Words *words, long x, bool resets) {
  if (resets)
    *words = {};
  return words->all[x & 3];
}
__device__ __attribute__((noinline)) long get_first(long x) { return get(&first, x, x == 3) * 10; }
KERNEL k(long *cell) { *cell = get(&second, *cell, *cell == 3) + get_first(*cell); }
extern "C" int printf(const char *, ...);
int main() { printf("%ld\n", launch(k, 1)); }
EOF
compile_for k.cpp

run link_for k.o -Wl,--wrapper-verbose,--offlink-shard-size="$FINEST_SHARDS" -o app
expect_sharded
run run_on ./app
expect_output 26
