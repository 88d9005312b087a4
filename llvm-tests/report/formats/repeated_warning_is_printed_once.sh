# A warning that LLVM gives at several source locations is printed once with a count, and `-v` prints each.

for name in a b c; do
  cat <<EOF
KERNEL $name(volatile int *p) {
#pragma clang loop vectorize(enable)
  while (*p) ++p[1];
}
EOF
done >k.cu
cudacc -w -gline-tables-only k.cu

run offlink link k.o --arch sm_80 --emit ptx -o k.ptx
# One line is the warning. Before LLVM 23, the vectorizer adds one with its reason.
lines=$((V < 23 ? 2 : 1))
expect_equal "$(wc -l <<<"$OUTPUT")" "$lines"
expect_count "$lines" 'and 2 more like it'
expect_has k.cu: 'loop not vectorized'

run offlink link k.o --arch sm_80 --emit ptx -o k.ptx -v
expect_count $((3 * lines)) 'loop not vectorized'
