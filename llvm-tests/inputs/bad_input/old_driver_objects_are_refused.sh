# The wrapper refuses an object of the old offloading driver, and says which flag to compile with.

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"
hipcc --no-offload-new-driver k.cu -o old.o

expect_error gpulink old.o -o out
expect_has old.o --offload-new-driver
