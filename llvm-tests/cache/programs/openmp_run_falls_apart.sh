# OpenMP's kernels share slices. Once a neighbour is dropped, the others are compiled alone, and any program that keeps
# some of them finds them in the cache.

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"
export PLATFORM=cpu

for n in 1 2 3; do
  printf 'int f%s() {\n  int x = 0;\n#pragma omp target map(x)\n  x = %s;\n  return x;\n}\n' $n $n
done >library.cpp
compile_for -ffunction-sections -fdata-sections library.cpp

# links SUM RESULT COUNT: links a program that prints the sum, and that must compile so many slices of kernels.
links() {
  cat >main.cpp <<EOF
int f1(), f2(), f3();
int main() { __builtin_printf("%d\n", $1); }
EOF
  clang++ -c main.cpp
  relink main.o library.o -Wl,--gc-sections
  expect_count "$3" 'cache miss: kernel'
  run run_on ./app
  expect_output "$2"
}
links 'f1() + f2()' 3 2
links 'f2() + f3()' 5 1
links 'f1() + f3()' 4 0
links 'f1() + f2() + f3()' 6 1
