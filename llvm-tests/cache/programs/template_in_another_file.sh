# A program instantiates a kernel template that its library has too, so the program's copies of the kernel and of a
# shared variable prevail. The library's kernels still come from the cache, although the files number their types
# differently.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

cat >templates.h <<'EOF'
template <class T> struct Cells { T first, second[3]; };
template <class T> __device__ T through_shared(T value) {
  __shared__ Cells<T> cells;
  cells.second[value & 1] = value;
  BARRIER();
  return cells.second[value & 1];
}
template <int N> __global__ void scale(long *p) { *p = through_shared(*p) * N; }
EOF
cat >library.cpp <<'EOF'
#include "templates.h"
KERNEL other_types(long *p) { *p = through_shared<short>(*p); }
long twice(long value) { return launch(scale<2>, value); }
long thrice(long value) { return launch(scale<3>, value); }
EOF
cat >main.cpp <<'EOF'
#include "templates.h"
long twice(long), thrice(long);
int main() {
#ifdef INSTANTIATE
  launch(scale<2>);
#endif
  __builtin_printf("%ld %ld\n", twice(5), thrice(5));
}
EOF
compile_for library.cpp main.cpp
compile_for -DINSTANTIATE main.cpp -o instantiating.o

run link_for main.o library.o -o first
relink instantiating.o library.o
expect_lacks 'cache miss: kernel'
run run_on ./app
expect_output '10 15'
