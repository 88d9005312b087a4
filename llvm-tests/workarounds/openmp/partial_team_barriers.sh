# A barrier in a team of fewer threads than its block releases the idle threads, which then run the next region.
# FOR-EACH: PLATFORM openmp-amd

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.cpp <<'EOF'
extern "C" int printf(const char *, ...);

int main(int argc, char **) {
  int steps, early = 0;
#pragma omp target map(from : steps) map(tofrom : early)
  {
    steps = 0;
#pragma omp parallel num_threads(64 * argc)
    for (int step = 0; step < 8; step++) {
#pragma omp barrier
#pragma omp atomic
      steps++;
    }
#pragma omp parallel
    if (__atomic_load_n(&steps, __ATOMIC_RELAXED) < 8 * 64)
      __atomic_store_n(&early, 1, __ATOMIC_RELAXED);
  }
  printf("steps: %d, early: %d\n", steps, early);
}
EOF
compile_for k.cpp
peer link_for k.o -o app
LIBOMPTARGET_INFO=16 run run_on ./app
expect_has 'SPMD mode' 'steps: 512'
fault_if test "$(number_after early:)" = 1
