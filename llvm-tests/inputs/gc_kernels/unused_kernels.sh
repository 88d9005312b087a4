# With `--gc-sections`, a kernel that no remaining host code can launch is not in the image. One that is reached through
# a table, a virtual call or a constructor stays, and the program runs. Without the option all stay.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
cat >library.cu <<'EOF'
#define PAIR(name, n) KERNEL name##_k(long *p) { *p += n; } long name() { return launch(name##_k, 0); }
PAIR(called, 1) PAIR(in_table, 2) PAIR(in_method, 3) PAIR(in_constructor, 4) PAIR(unused_a, 5) PAIR(unused_b, 6)
long (*table[])() = {called, in_table};
struct Base { virtual long run() = 0; };
struct Derived : Base { long run() override { return in_method(); } };
Base *make() { static Derived one; return &one; }
volatile int never;
static long early = never ? in_constructor() : 4;
long from_constructor() { return early; }
EOF
cat >main.cu <<'EOF'
extern "C" int printf(const char *, ...);
struct Base { virtual long run() = 0; };
extern long (*table[])(); Base *make(); long called(), from_constructor();
int main(int count, char **) { printf("%ld %ld %ld %ld\n", called(), table[count](), make()->run(), from_constructor()); }
EOF
compile_for "${SECTIONS[@]}" library.cu main.cu

run_beside_peer main.o library.o
expect_output '1 2 3 4'
expect_image app called in_constructor in_method in_table unused_a unused_b

for linker in lld bfd; do
  run link_for main.o library.o -Wl,--gc-sections,--offlink-stats -fuse-ld=$linker -o app
  expect_has 'unused kernels: 2'
  expect_image app called in_constructor in_method in_table
  run run_on ./app
  expect_output '1 2 3 4'
done
