# The program's own function serves both a call and an intrinsic, from an object or an archive. One that is written with
# the builtin of its own name does not call itself. A supplied function has one address, also for a weak reference.
# FOR-EACH: PLATFORM hip cuda

cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
DEVICE __SIZE_TYPE__ strlen(const char *);
DEVICE double cbrt(double);
using Function = double(double);
__device__ Function *other_files_cbrt();

KERNEL call(long *p) { *p = strlen((char *)p); }
KERNEL intrinsic(long *p) { *p = __builtin_tan(double(*p)); }
KERNEL wrapped(long *p) { *p = __builtin_log2(double(*p)); }
KERNEL pointer(long *p) { *p = other_files_cbrt() == cbrt ? other_files_cbrt()(*p) + 0.5 : -1; }
int main() { printf("%ld %ld %ld %ld\n", launch(call, 1), launch(intrinsic, 1), launch(wrapped, 8), launch(pointer, 27)); }
EOF
echo 'DEVICE __SIZE_TYPE__ strlen(const char *) { return 40; }' >strlen.cpp
echo 'DEVICE double tan(double x) { return 40 + x; }' >tan.cpp
echo 'static __device__ __attribute__((noinline)) double helper(double x) { return __builtin_log2(x); }
DEVICE double log2(double x) { return 39.5 + helper(x); }' >log2.cpp
echo 'DEVICE __attribute__((weak)) double cbrt(double); __device__ auto *other_files_cbrt() { return cbrt; }' >pointer.cpp
compile_for -fno-builtin -fno-math-errno main.cpp strlen.cpp tan.cpp log2.cpp pointer.cpp
ar rc libown.a strlen.o tan.o log2.o

for own in 'strlen.o tan.o log2.o' libown.a; do
  # shellcheck disable=SC2086
  run link_for main.o pointer.o $own -o app
  run run_on ./app
  expect_output '40 41 42 3'
done
