# The frame of a call after a dynamic alloca lies within a flat scratch stack. From gfx942 on, the stack is always flat
# scratch, and LLVM then takes 64 times the size of each alloca.

# shellcheck source=llvm-tests/codegen/support/stack.sh
source "$SUPPORT/stack.sh"

compile_work -Xclang -target-feature -Xclang +enable-flat-scratch <<'EOF'
NOINLINE long sum(volatile long *cells) {
  volatile long own[4] = {7, 7, 7, 7};
  return cells[0] + cells[4] + own[3];
}
NOINLINE long work(long x) {
  long total = 0;
  for (long round = 1; round < x; round++) {
#if __clang_major__ > 19
    volatile long cells[x];
#else
    auto cells = (volatile long *)__builtin_alloca(40);
#endif
    cells[0] = round, cells[4] = total;
    total += sum(cells) + cells[0];
  }
  return total;
}
EOF
expect_work_runs_right
