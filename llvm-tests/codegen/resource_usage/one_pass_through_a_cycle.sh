# A kernel's stack has room for one frame of each function in a cycle of calls, whichever way a run passes through it.

# shellcheck source=llvm-tests/codegen/support/stack.sh
source "$SUPPORT/stack.sh"

# LLVM enters the cycle at `work`, and then meets `left` before `right`. The run takes them in the other order.
compile_work <<'EOF'
NOINLINE long work(long x);
NOINLINE long right(long x);
NOINLINE long left(long x) { FRAME; return (x > 99 ? right(x - 1) : 1) + words[499]; }
NOINLINE long right(long x) { FRAME; return (x > 99 ? work(x - 1) : left(x)) + words[499]; }
NOINLINE long work(long x) { FRAME; return (x > 99 ? left(x) : 0) + right(x) + words[499]; }
EOF
expect_work_runs_right

# A virtual call closes this cycle.
compile_work <<'EOF'
struct Step {
  NOINLINE virtual long run(long x, Step *next) { FRAME; return words[499]; }
};
NOINLINE long hand_on(long x, Step *next) { FRAME; return next->run(x, nullptr) + words[499]; }
struct Relay : Step {
  NOINLINE long run(long x, Step *next) { FRAME; return hand_on(x, next) + words[499]; }
};
NOINLINE long work(long x) {
  Step last;
  Relay first;
  Step *volatile start = &first, *volatile end = &last;
  return start->run(x, end);
}
EOF
expect_work_runs_right
