# An operation that only a shard has gets its libcall too.
# FOR-EACH: PLATFORM hip cuda

cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
__device__ __attribute__((noinline)) double logarithm(double x) { return __builtin_log10(x); }
__device__ __attribute__((noinline)) double twice(double x) { return 2 * x; }
__device__ double (*steps[])(double) = {logarithm, twice};
KERNEL k(long *p) { *p = steps[1](steps[0](*p)) + 0.5; }
int main() { printf("%ld\n", launch(k, 1000)); }
EOF
compile_for -fno-math-errno main.cpp
run link_for main.o -Wl,--offlink-shard-size=1,--offlink-piece-size=1,--wrapper-verbose -o app
expect_has ' shards' 'main.o gets log10 from '
run run_on ./app
expect_output 6
