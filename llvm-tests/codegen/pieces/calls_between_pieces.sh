# Calls between the pieces of a slice give the right answers, with each function in a piece of its own.
# FOR-EACH: PLATFORM hip cuda
# FOR-EACH: FLAG -O2 -g -O0

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

compile_for "$FLAG" "$FIXTURES/pieces/calls.cpp"

run peer link_for calls.o -o app
expect_app_prints 'ok 12 checks'

for mode in auto kernel; do
  run link_for calls.o -Wl,--offlink-piece-size="$FINEST",--offlink-slice="$mode",--wrapper-verbose -o app
  expect_equal "$(cut_or_uncut)" cut
  expect_app_prints 'ok 12 checks'
done
