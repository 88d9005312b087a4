# Compiles a chain of HIP objects: `main` calls `a`, which calls `b`. a.o has the kernel `ka`, and b.o has `kb`.
# Nothing calls extra.o, nor idle.o, whose kernel cannot be linked.

cat >main.c <<'EOF'
int a(void);
int main(void) { return a(); }
EOF
cat >a.cu <<'EOF'
KERNEL ka() {}
extern "C" int b();
extern "C" int a() { return b(); }
EOF
cat >b.cu <<'EOF'
KERNEL kb() {}
extern "C" int b() { return 0; }
EOF
echo 'KERNEL extra() {}' >extra.cu
cat >idle.cu <<'EOF'
DEVICE void absent();
KERNEL idle() { absent(); }
EOF

clang -c main.c
hipcc a.cu b.cu extra.cu idle.cu
ar rcs liba.a a.o idle.o
ar rcs libb.a b.o
ar rcs libextra.a extra.o

# expect_kernels KERNELS LINK_ARGUMENT... links with no warning. The image must hold exactly these kernels, and the
# program must register exactly these.
expect_kernels() {
  run gpulink "${@:2}" -o app
  expect_lacks warning
  expect_equal "$(kernels_of app)" "gfx90a: $1"

  run ./app
  expect_lacks warning
  expect_equal "$(awk '/^hip kernel / { print $3 }' <<<"$OUTPUT" | LC_ALL=C sort | paste -sd ' ')" "$1"
}
