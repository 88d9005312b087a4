# offlink adds no barrier to a loop with a dynamic schedule in a nested region, which one thread enters alone. Such a
# barrier would release the other threads from the outer region's barriers, and they would read `values` too early.
# Only AMD is tested: on NVIDIA the runtime's own barriers deadlock here, with either linker.
# REQUIRES: openmp-gpu
# FOR-EACH: PLATFORM openmp-amd

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

cat >nested.cpp <<'END'
#include <stdio.h>
int main() {
  int values[256] = {}, flag = 0, sum = 0;
#pragma omp target parallel map(tofrom : values, flag, sum)
  {
#pragma omp single
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 256; i++)
      values[i] = 1;
#pragma omp single
    flag = 1;
#pragma omp for
    for (int i = 0; i < 256; i++) {
#pragma omp atomic
      sum += values[i];
    }
  }
  printf("%d\n", sum);
}
END
# At -O2, clang-linker-wrapper's link faults, so there would be no control.
compile_for -O1 nested.cpp
expect_both_print 256 link_for -O1 nested.o
