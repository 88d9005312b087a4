# A function that is called through a table gets its stack and obeys the kernel's launch bounds. clang-linker-wrapper is
# no control here: for AMD its kernel overruns the stack, and for NVIDIA ptxas refuses the callee's registers.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

compile_for -DDEMANDING_TABLE "$FIXTURES/pieces/calls.cpp"
for option in --offlink-piece-size="$FINEST" --offlink-slice=none; do
  link_for calls.o -Wl,"$option" -o app
  expect_app_prints 'ok 12 checks'
done

if [[ $PLATFORM == hip ]]; then
  compile_for -O0 -DDEMANDING_TABLE "$FIXTURES/pieces/calls.cpp"
  link_for calls.o -Wl,--offlink-slice=none -o app
  expect_app_prints 'ok 12 checks'
fi
