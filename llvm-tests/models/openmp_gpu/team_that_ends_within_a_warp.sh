# A reduction is right in a team whose size is no multiple of the warp size, whether a call or a clause sets that size,
# and with or without slicing and optimization.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
extern "C" void omp_set_num_threads(int);

int main(int one, char **) {
  int sum = 0;
#pragma omp target map(tofrom : sum)
  {
    omp_set_num_threads(37 * one);
#pragma omp parallel for reduction(+ : sum)
    for (int i = 1; i <= 100; i++) sum += i;
  }

  // Clang launches this with 100 threads.
#pragma omp target map(tofrom : sum)
#pragma omp teams num_teams(1) thread_limit(100)
#pragma omp parallel for num_threads(5 * one) reduction(+ : sum)
  for (int i = 1; i <= 100; i++) sum += i;

  printf("%d\n", sum);
}
EOF
export PLATFORM=openmp-nvidia
compile_for main.cpp
compile_for -O0 main.cpp -o unoptimized.o

expect_prints 10100 link_for main.o
expect_prints 10100 link_for main.o -Wl,--offlink-slice=none
expect_prints 10100 link_for -O0 unoptimized.o
