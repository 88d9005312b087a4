// Loops with a dynamic schedule, in teams that fill their block. Some threads reach each loop long after thread 0.
#include "check.h"

extern "C" int omp_get_thread_num();

__attribute__((noinline)) void count_to_500(int *count) {
#pragma omp for schedule(dynamic, 3)
  for (int i = 0; i < 500; i++) {
#pragma omp atomic
    ++*count;
  }
}

template <int threads> void check_team() {
  int count = 0, delay = 0;
#pragma omp target parallel num_threads(threads) map(tofrom : count, delay)
  for (int round = 0; round < 2; round++) {
    if (omp_get_thread_num() >= threads / 2)
      for (int i = 0; i < 300; i++) {
#pragma omp atomic
        delay++;
      }
    count_to_500(&count);
  }
  expect("iterations", count, 1000);
}

int main() {
  check_team<16>();
  check_team<128>();
  return verdict();
}
