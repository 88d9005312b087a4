# A backend warning about a function in a piece names that function as it would in one object.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

cat >k.hip <<'EOF'
static __device__ __attribute__((noinline)) int large(int x) {
  volatile int a[700];
  a[x] = x;
  return a[x / 2];
}
KERNEL k(int *p) { *p = large(*p); }
EOF
hipcc -Xclang -fwarn-stack-size=1000 k.hip

run offlink link k.o --arch gfx90a --piece-size "$FINEST" -o image
expect_has "exceeds limit (1000) in function '_ZL5largei'"
when_cut=$OUTPUT
run offlink link k.o --arch gfx90a --piece-size "$UNCUT" -o image
expect_equal "$when_cut" "$OUTPUT"
