# Variables whose initializers form a cycle link for NVIDIA, whether they are global or static, and keep their identity.
# FOR-EACH: FLAGS -O2 -g

export PLATFORM=cuda
cat >ring.h <<'EOF'
struct Node { Node *next; long weight; };
__device__ inline long walk(Node *at, long steps) {
  long sum = 0;
  for (long step = 0; step < steps; step++, at = at->next)
    sum += at->weight++;
  return sum;
}
EOF
cat >main.cpp <<'EOF'
#include "ring.h"
extern "C" int printf(const char *, ...);
extern __device__ Node south;
__device__ Node north = {&south, 1}, south = {&north, 10};
KERNEL ring(long *p) { *p = walk(&north, *p); }
long run1(), run2();
int main() { printf("%ld %ld %ld\n", launch(ring, 3), run1(), run2()); }
EOF
for n in 1 2; do
  echo "#include \"ring.h\"
  static __device__ Node pair[2] = {{pair + 1, ${n}00}, {pair, 0}};
  KERNEL k$n(long *p) { *p = walk(pair, *p); }
  long run$n() { return launch(k$n, 3); }" >"part$n.cpp"
done
compile_for "$FLAGS" main.cpp part?.cpp

for mode in auto kernel none; do
  run link_for ./*.o -Wl,--offlink-slice="$mode" -o app
  expect_output ''
  run run_on ./app
  expect_output '13 201 401'
done
