# Calls to variadic functions in other pieces give a right program, and the same one with any number of threads.
# The backend replaces each variadic function by a new one, which must not get an unrelated function's register mask.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

export PLATFORM=hip
compile_for -Xclang -fcuda-allow-variadic-functions "$FIXTURES/pieces/variadic.cpp"
options=-Wl,--offlink-piece-size=$FINEST,--offlink-cache=off

run link_for variadic.o "$options,--wrapper-verbose" -o app
expect_equal "$(cut_or_uncut)" cut
expect_app_prints ok

for jobs in 1 3 8; do
  link_for variadic.o "$options,--wrapper-jobs=$jobs" -o again
  cmp app again
done
