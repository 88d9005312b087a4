# A link that sees no host code cannot rename kernels, so it refuses different kernels of one name. Equal ones link.

export PLATFORM=cuda
# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
# shellcheck source=llvm-tests/driver/support/old_hip_driver.sh
source "$ROOT/llvm-tests/driver/support/old_hip_driver.sh"
write_different_kernels

compile_program
expect_error offlink link x/util.o y/util.o --arch sm_80 -o out
expect_has 'two different kernels for sm_80' "\`own\`" 'in y/util.o, from util.cpp' -cuid=

# The old HIP driver links the host objects itself, so they cannot be renamed.
compile_both old_compile -fgpu-rdc -cuid=same
expect_error old_link -fgpu-rdc main.o x/util.o y/util.o -o out
expect_has 'two different kernels for gfx90a' -cuid=

write_source y 1 'run()'
compile_program
run offlink link x/util.o y/util.o x/util.o --arch sm_80 -o image
expect_output ''
