# A cycle of two 12,000-byte frames gets its stack, although HIP gives at most 16 KiB to a kernel that declares a stack
# of unknown size.

# shellcheck source=llvm-tests/codegen/support/stack.sh
source "$SUPPORT/stack.sh"

compile_work <<'EOF'
#define LARGE_FRAME volatile unsigned words[3000]; words[0] = words[2999] = x
NOINLINE long work(long x);
NOINLINE long inner(long x) { LARGE_FRAME; return (x > 99 ? work(x - 1) : 1) + words[2999]; }
NOINLINE long work(long x) { LARGE_FRAME; return inner(x) + words[2999]; }
EOF
expect_work_runs_right
