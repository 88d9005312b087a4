# A libcall, which appears only during code generation, reaches the program's own definition and not the C library's.

export PLATFORM=cpu
cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
int main(int count, char **) {
  double sine = count, twice = count;
  char bytes[8] = "abc";
#pragma omp target map(sine)
  sine = __builtin_sin(sine);
#pragma omp target map(twice)
  twice = __builtin_sin(2 * twice);
#pragma omp target map(bytes)
  __builtin_memmove(bytes, bytes + 1, count);
  printf("%.0f %.0f %s", sine, twice, bytes);
}
EOF
cat >own.cpp <<'EOF'
#pragma omp begin declare target device_type(nohost)
extern "C" double sin(double x) { return 41 + x; }
extern "C" void *memmove(void *to, const void *, __SIZE_TYPE__) { return *(char *)to = 'X', to; }
#pragma omp end declare target
EOF
ompcc -fno-math-errno main.cpp
ompcc -fno-builtin -fvisibility=hidden own.cpp
ar rc libown.a own.o

run_beside_peer main.o own.o -lm
expect_output '42 43 Xbc'

for library in own.o libown.a; do
  for mode in auto kernel none; do
    run link_for main.o "$library" -lm -Wl,--offlink-slice="$mode" -o app
    expect_output ''
    run ./app
    expect_output '42 43 Xbc'
  done
done
