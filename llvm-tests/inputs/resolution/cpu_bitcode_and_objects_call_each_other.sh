# For the CPU target, device bitcode and device code that is already compiled can call each other.

cat >a.c <<'EOF'
#pragma omp declare target
int there(int);
int back(int x) { return x + 2; }
#pragma omp end declare target

int main() {
  int x = 4;
#pragma omp target map(x)
  x = there(x);
  return x != 60;
}
EOF
cat >b.c <<'EOF'
#pragma omp declare target
int back(int);
int there(int x) { return back(x) * 10; }
#pragma omp end declare target
EOF
ompcc a.c
ompcc -fno-offload-lto b.c

run offlink inspect b.o
expect_has 'openmp, object'

omplink a.o b.o -o app
./app
