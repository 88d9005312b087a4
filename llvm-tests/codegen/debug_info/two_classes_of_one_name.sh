# Two classes that share a name and differ in size are both described.
# FOR-EACH: PLATFORM cpu

cat >small.cpp <<'EOF'
#include "generated.h"
struct Clash { long only; };
BEGIN_DEVICE
long mix(long);
long add(long x) {
  Clash clash{x};
  return mix(x) + clash.only;
}
END_DEVICE
KERNEL_HEAD(kernel) SINGLE(add)
int main() { printf("%ld\n", kernel(2)); }
EOF
cat >large.cpp <<'EOF'
#pragma omp begin declare target
struct Clash { long a, b, third; };
long mix(long x) {
  Clash clash{x, x * x, x + 5};
  return clash.a * clash.b + clash.third;
}
#pragma omp end declare target
EOF
compile_for -g -I"$FIXTURES/generated" small.cpp large.cpp

run link_for small.o large.o -o app
expect_output ''
run ./app
expect_output 17

offlink extract app -o app.image
run llvm-dwarfdump app.image
expect_has '"only"' '"third"'
