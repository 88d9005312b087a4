# The fix for a team that is smaller than its block fits the calls that clang 23 writes. No package has the device
# runtime of LLVM 23, so that of LLVM 22 stands in. It lacks only the reduction across teams, which this program avoids.
# REQUIRES: llvm23+

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

cat >k.cpp <<'EOF'
extern "C" int printf(const char *, ...);

int main(int one, char **) {
  int sum = 0, early = 0;
#pragma omp target map(tofrom : sum, early)
  {
#pragma omp parallel num_threads(70 * one)
    for (int step = 0; step < 8; step++) {
#pragma omp barrier
#pragma omp atomic
      sum++;
    }
    // Threads that the barriers above release by mistake get here too soon.
#pragma omp parallel
    if (__atomic_load_n(&sum, __ATOMIC_RELAXED) < 8 * 70)
      __atomic_store_n(&early, 1, __ATOMIC_RELAXED);
  }
#pragma omp target map(tofrom : sum)
#pragma omp teams num_teams(1) thread_limit(256)
#pragma omp parallel for num_threads(70 * one) reduction(+ : sum) schedule(dynamic)
  for (int i = 1; i <= 100; i++) sum += i;
  printf("sum: %d, early: %d\n", sum, early);
}
EOF
export PLATFORM=openmp-amd
compile_for k.cpp

llvm-dis "$OFFLINK_TOOLS/openmp-22/lib/amdgcn-amd-amdhsa/libomptarget-amdgpu.bc" -o - | llvm-as -o runtime.bc
llvm-ar rcs libompdevice.a runtime.bc
expect_prints 'sum: 5610, early: 0' link_for k.o -Xoffload-linker -L.

# Without the fix the program is wrong.
peer link_for k.o -Xoffload-linker -L. -o control
run run_on ./control
expect_has 'early: 1'
