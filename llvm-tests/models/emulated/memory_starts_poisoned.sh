# The emulators fill shared memory and the stack with a pattern, so a read of uninitialized memory shows.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/models/support/kernel_program.sh
source "$SUPPORT/kernel_program.sh"

build_kernel_program '
  __shared__ volatile unsigned shared[64];
  volatile unsigned local[64];
  shared[0] = local[0] = 0;
  *cell = (long)shared[*cell] << 32 | local[*cell];'

run run_on ./app
expect_output cdcdcdcdcdcdcdcd
