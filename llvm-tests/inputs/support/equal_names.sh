# Builds a program from x/util.cpp and y/util.cpp, whose static kernels and variables get the same names. Both include
# kernels.h, each with its own value of the macro N. The program prints the results of x() and y().

# Writes a kernels.h in which `run` returns N from a static kernel, and `run_template` from a kernel that all files share.
write_header_with_kernels() {
  cat >kernels.h <<'EOF'
#ifdef _OPENMP
static long run() {
  long r;
#pragma omp target map(from: r)
  r = N;
  return r;
}
template <class T> T run_template() {
  T r;
#pragma omp target map(from: r)
  r = N;
  return r;
}
#else
static __global__ void own(long *p) { *p = N; }
static inline long run() { return launch(own); }
template <class T> __global__ void shared_template(T *p) { *p = N; }
template <class T> T run_template() { return launch(shared_template<T>); }
#endif
EOF
}

# write_source DIRECTORY N EXPRESSION writes a util.cpp whose function, named as the directory, returns the expression.
write_source() {
  mkdir -p "$1"
  cat >"$1/util.cpp" <<EOF
#define N $2
#include "../kernels.h"
long $1() { return $3; }
EOF
}

# Writes sources whose static kernels differ, so that the program prints `1 2`.
write_different_kernels() {
  write_header_with_kernels
  write_source x 1 'run()'
  write_source y 2 'run()'
}

# compile_both COMPILER... compiles each util.cpp in its own directory, as recursive make does, so that both objects get
# the same unit ID. Clang 19, and OpenMP, go by the header's inode.
compile_both() {
  local directory
  for directory in x y; do
    cd "$SANDBOX/$directory" || exit
    "$@" util.cpp
  done
  cd "$SANDBOX" || exit
}

# Compiles main.o, and both sources for PLATFORM with the given flags.
# shellcheck disable=SC2120 # Most tests give no flags.
compile_program() {
  compile_both compile_for "$@"
  if [[ ! -e main.o ]]; then
    cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
long x(), y();

int main() {
  long first = x(), second = y();
  printf("%ld %ld\n", first, second);
}
EOF
    clang++ -c main.cpp
  fi
}

# expect_program_prints TEXT LINK_ARGUMENT... links main.o with the arguments to `app`, in silence, and runs that.
expect_program_prints() {
  run link_for main.o "${@:2}" -o app
  expect_output ''
  run run_on ./app
  expect_output "$1"
}

# expect_kernel_count FILE NUMBER
expect_kernel_count() {
  expect_equal "$(offlink inspect --json "$1" | jq '.images[0].kernels | length')" "$2"
}
