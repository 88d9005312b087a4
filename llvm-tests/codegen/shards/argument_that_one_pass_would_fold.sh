# A caller in another shard still passes an argument that the callee's analysis could fold away, as in `x * 0`. With poison in its
# place, the whole result would be poison.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"

echo '__device__ long helper(long x, long scale, long y) { return x * scale + y; }' >helper.cpp
cat >main.cpp <<'EOF'
__device__ long helper(long x, long scale, long y);
__device__ __attribute__((noinline)) long callee(long x, long y) { return helper(x, 0, y * y); }
KERNEL k(long *cell) { *cell = callee(*cell + 1, *cell) + helper(*cell, *cell, 1); }
extern "C" int printf(const char *, ...);
int main() { printf("%ld\n", launch(k, 5)); }
EOF
compile_for helper.cpp main.cpp

run link_for helper.o main.o -Wl,--wrapper-verbose,--offlink-shard-size="$USUAL_SHARDS" -o app
expect_sharded
run run_on ./app
expect_output 51
