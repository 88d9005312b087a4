# In SPMD mode only thread 0 may store to `calls`, so the callees need the thread ID, although clang has marked them as
# not needing it. There is no control, since clang-linker-wrapper's link gets this wrong.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

cat >main.c <<'EOF'
int printf(const char *, ...);

#pragma omp begin declare target
int calls, threads;
__attribute__((noinline)) static void count(void) { calls++; }
__attribute__((noinline)) static void count_twice(void) { count(); count(); }
void fan_out(void);
#pragma omp end declare target

int main() {
#pragma omp target
  {
    count_twice();
    fan_out();
  }
#pragma omp target update from(calls)
  printf("%d\n", calls);
}
EOF
cat >fan.c <<'EOF'
#pragma omp begin declare target
extern int threads;
void fan_out(void) {
#pragma omp parallel
#pragma omp atomic
  threads++;
}
#pragma omp end declare target
EOF
export PLATFORM=openmp-amd ARCH=gfx90a
openmp_clang -xc -c main.c fan.c

for mode in auto kernel none; do
  openmp_clang main.o fan.o "-Wl,--offlink-slice=$mode" -o app
  LIBOMPTARGET_INFO=16 run run_on ./app
  expect_has 'Generic-SPMD mode'
  expect_equal "$(tail -n 1 <<<"$OUTPUT")" 2
done
