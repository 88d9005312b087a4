# An OpenMP region in an unused function is dropped with its environment and with what only it uses, though that is
# undefined. Registered variables stay, and a program whose kernels are all dropped still runs.
# FOR-EACH: PLATFORM cpu openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
cat >library.cpp <<'EOF'
#pragma omp declare target
int counter = 40;
int missing();
__attribute__((noinline)) int only_for_idle() { return missing() + counter; }
#pragma omp end declare target

int idle() {
  int x;
#pragma omp target map(from : x)
  x = only_for_idle();
  return x;
}
int busy() {
  int x;
#pragma omp target map(from : x)
  x = counter + 2;
  return x;
}
EOF
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
int busy();
int main() { printf("%d\n", busy()); }
EOF
cat >no_launch.cpp <<'EOF'
extern "C" int printf(const char *, ...);
#pragma omp declare target
extern int counter;
#pragma omp end declare target
int main() {
  counter = 0;
#pragma omp target update from(counter)
  printf("%d\n", counter);
}
EOF
echo 'int missing() { return 0; }' >host.cpp
clang++ -c host.cpp
compile_for "${SECTIONS[@]}" library.cpp main.cpp no_launch.cpp

run link_for main.o library.o host.o -Wl,--gc-sections,--offlink-stats,--offlink-why=idle,--save-temps -o app
expect_has 'unused kernels: 1' 'is dropped'
run run_on ./app
expect_output 42
run llvm-readelf --symbols app.*.img
expect_has busy counter
expect_lacks idle missing

run link_for no_launch.o library.o host.o -Wl,--gc-sections,--offlink-stats -o app
expect_has 'unused kernels: 2'
run run_on ./app
expect_output 40
