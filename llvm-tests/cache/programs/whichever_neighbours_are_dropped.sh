# Programs that launch different kernels of one library are linked with --gc-sections. A kernel is compiled for the
# first program that keeps it, although its neighbours share variables with it and come and go.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

cat >library.cpp <<'EOF'
static __device__ long table[100] = {10, 20, 30, 40};
#define PAIR(name, n)                                           \
  KERNEL name##_kernel(long *p) { *p = table[(*p + n) & 3]++; } \
  long name() { return launch(name##_kernel); }
PAIR(a, 0) PAIR(b, 1) PAIR(c, 2) PAIR(d, 3)
EOF
compile_for -ffunction-sections -fdata-sections library.cpp

# links SUM RESULT KERNEL...: links a program that prints the sum, and that must compile just those kernels.
links() {
  cat >main.cpp <<EOF
long a(), b(), c(), d();
int main() { __builtin_printf("%ld\n", $1); }
EOF
  clang++ -c main.cpp
  relink main.o library.o -Wl,--gc-sections
  expect_count $(($# - 2)) 'cache miss: kernel'
  for kernel in "${@:3}"; do
    expect_has "cache miss: kernel \`${kernel}_kernel\`"
  done
  run run_on ./app
  expect_output "$2"
}
links 'a()' 10 a
links 'a() + b() + c()' 60 b c
links 'b() + d()' 60 d
links 'a() + b() + c() + d()' 100
