# Kernels with equal names are also renamed in host bitcode, and in device code that is already compiled.

# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
write_different_kernels

export PLATFORM=hip
compile_program -flto -g
expect_program_prints '1 2' x/util.o y/util.o -flto

export PLATFORM=cuda
compile_program -fno-offload-lto
expect_program_prints '1 2' x/util.o y/util.o
