# OpenMP target regions with the same name and the same code become one kernel.
# FOR-EACH: PLATFORM cpu

# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
write_header_with_kernels
write_source x 1 'run()'
write_source y 1 'run()'
compile_program

expect_program_prints '1 1' x/util.o y/util.o
expect_kernel_count app 1
