# An error in the input, which one module would have too, does not cause the fallback.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/slicing/support/compile.sh
source "$SUPPORT/compile.sh"

cat >k.cu <<'EOF'
DEVICE int absent();
KERNEL first(int *p) { *p = absent(); }
KERNEL second() {}
EOF
gpucc k.cu

expect_error "$OFFLINK" link k.o --arch "$ARCH" --slice kernel -o out
expect_has "undefined device symbol \`absent\`" k.o
expect_lacks 'offlink: warning: linking as one module: '
