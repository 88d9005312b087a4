# A callee obeys the register limit that follows from each form of its kernel's launch bounds, and the user's own limit.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

export PLATFORM=cuda

# expect_limit REGISTERS LAUNCH_BOUNDS LINK_OPTION...
expect_limit() {
  sed "s/bounds(1024)/bounds($2)/" "$FIXTURES/pieces/calls.cpp" >k.cpp
  compile_for k.cpp
  offlink link k.o --arch sm_80 --piece-size "$FINEST" "${@:3}" -o image
  expect_registers_near image bounded "$1"
}

expect_limit 64 1024
expect_limit 96 640
expect_limit 32 512,4
expect_limit 80 96,7
expect_limit 40 1024 --ptxas-arg -maxrregcount=40
