# Two files whose static device variables are registered under the same name each have their own.
# FOR-EACH: PLATFORM cpu hip cuda

# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"

cat >kernels.h <<'EOF'
// `run` adds N to a static device variable, which the host sets to 100, and returns the sum.
#ifdef _OPENMP
static long total = 100;
#pragma omp declare target link(total)
static long run() {
#pragma omp target map(tofrom: total)
  total += N;
  return total;
}
#else
static __device__ long total;
// Clang must see the host's use first, or the kernel refers to the variable by the wrong name.
static long set_total(long start) { return RUNTIME(MemcpyToSymbol)(&total, &start, sizeof start); }
static __global__ void own(long *p) { *p = total += N; }
static long run() {
  static long is_set = set_total(100);
  return launch(own);
}
#endif
EOF
write_source x 1 'run()'
write_source y 1 '(run(), run(), run())'
compile_program

expect_program_prints '101 103' x/util.o y/util.o
