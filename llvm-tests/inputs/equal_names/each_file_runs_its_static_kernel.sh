# Two files whose static kernels have the same name each run their own. A template's instance stays shared.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
write_header_with_kernels
write_source x 1 '10 * run() + run_template<long>()'
write_source y 2 '10 * run() + run_template<long>()'
compile_program

expect_program_prints '11 21' x/util.o y/util.o
expect_kernel_count app 3
