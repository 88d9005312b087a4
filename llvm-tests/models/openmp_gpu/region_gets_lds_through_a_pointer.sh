# A target region gets the LDS of a function that it calls through a pointer.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

cat >k.cpp <<'EOF'
#include <omp.h>
extern "C" int printf(const char *, ...);

#pragma omp begin declare target
#define NOINLINE static __attribute__((noinline))
NOINLINE long stage(long x) {
  volatile long tile[64];
#pragma omp allocate(tile) allocator(omp_pteam_mem_alloc)
  tile[x] = x + 1;
  return tile[x];
}
NOINLINE long uses(long x) { return stage(x) * 2; }
NOINLINE long other(long x) { return x; }
long (*table[])(long) = {other, uses};
NOINLINE long inner(long x) { return table[x & 1](x) + 1; }
NOINLINE long outer(long x) { return inner(x) + 1; }
#pragma omp end declare target

int main(int one, char **) {
  long x = one;
#pragma omp target map(tofrom : x)
  x = outer(x);
  printf("%ld\n", x);
}
EOF
export PLATFORM=openmp-amd
compile_for k.cpp
expect_prints 6 link_for k.o
