# A static kernel that its file never launches does not replace another file's kernel of the same name.

export PLATFORM=cuda
# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
write_header_with_kernels
write_source x 1 0
write_source y 2 'run()'
compile_program

expect_program_prints '0 2' x/util.o y/util.o
