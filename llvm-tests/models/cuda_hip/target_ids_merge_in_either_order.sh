# AMD objects with compatible target IDs link into one image that has the features of all of them, in any input order.
# The emulated GPU has XNACK off, so these programs do not run.

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

export PLATFORM=hip
write_main_and_library
ARCH=gfx90a:xnack+ hipcc main.cu
hipcc lib.cu
ARCH=gfx90a:sramecc- hipcc lib.cu -o ecc.o
ar rc ecc.a ecc.o

# expect_target_id ID INPUT...
expect_target_id() {
  link_for "${@:2}" -o app
  expect_equal "$(kernels_of app)" "$1: first second"
  offlink extract app -o app.co
  run llvm-readelf -h app.co
  expect_has xnack+
}

expect_target_id gfx90a:xnack+ main.o lib.o
expect_target_id gfx90a:xnack+ lib.o main.o
expect_target_id gfx90a:sramecc-:xnack+ main.o ecc.a
