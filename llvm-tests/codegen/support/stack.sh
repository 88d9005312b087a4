# Runs a kernel on the emulated gfx90a, where it faults or computes a wrong value if its stack is too small.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

export PLATFORM=hip

# Compiles the definition of `long work(long)` on standard input, with any flags, into a program that compares the
# kernel's result for 5 with the host's.
# shellcheck disable=SC2120 # The arguments are optional.
compile_work() {
  cat >work.h
  compile_for "$@" -I. -I"$SUPPORT" "$SUPPORT/stack_main.cpp" -o k.o
}

# Links that program cut into pieces and uncut, with any options, and checks the result of each.
# shellcheck disable=SC2120 # The arguments are optional.
expect_work_runs_right() {
  run link_for k.o "$@" -Wl,--offlink-piece-size="$FINEST",--wrapper-verbose -o app
  expect_equal "$(cut_or_uncut)" cut
  expect_app_prints ok

  run link_for k.o "$@" -Wl,--offlink-piece-size="$UNCUT",--wrapper-verbose -o app
  expect_equal "$(cut_or_uncut)" uncut
  expect_app_prints ok
}
