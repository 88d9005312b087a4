# All kernels increment the same profile counter, which is read only through the bounds of its section.

export PLATFORM=cpu
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);

#pragma omp begin declare target
extern "C" long __start___llvm_prf_cnts[], __stop___llvm_prf_cnts[];
__attribute__((noinline)) void counted() {}
__attribute__((no_profile_instrument_function)) static long busiest() {
  long most = 0;
  for (long *counter = __start___llvm_prf_cnts; counter < __stop___llvm_prf_cnts; counter++)
    most = *counter > most ? *counter : most;
  return most;
}
#pragma omp end declare target

int main() {
  long most;
#pragma omp target
  { counted(); counted(); }
#pragma omp target
  counted();
#pragma omp target map(from : most)
  most = busiest();
  printf("%ld", most);
}
EOF
ompcc -Xclang -fprofile-instrument=clang main.cpp

run_beside_peer main.o
expect_output 3

run link_for main.o -Wl,--offlink-slice=kernel -o app
expect_output ''
run ./app
expect_output 3
