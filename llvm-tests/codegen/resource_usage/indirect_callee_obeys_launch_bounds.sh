# An indirect callee obeys its kernel's launch bounds. A block of sm_62 has half the registers that one of sm_80 has.
# FOR-EACH: ARCH sm_62 sm_80

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

case $ARCH in
  sm_62) limit=32 ;;
  sm_80) limit=64 ;;
esac
cudacc -w -include "$FIXTURES/runtime/launch.h" -DDEMANDING_TABLE "$FIXTURES/pieces/calls.cpp"

for size in "$FINEST" "$UNCUT"; do
  offlink link calls.o --arch "$ARCH" --piece-size "$size" -o image
  expect_registers_near image by_pointer "$limit"
done
