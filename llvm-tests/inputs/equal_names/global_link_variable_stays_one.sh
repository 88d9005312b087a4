# A global `declare target link` variable stays one variable, even if its name ends like that of a static one, to
# which clang appends the file's inode.
# FOR-EACH: PLATFORM cpu

# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"

cat >kernels.h <<'EOF'
#if N == 1
long total_1 = 100;
#endif
extern long total_1;
#pragma omp declare target link(total_1)

static long run() {
#pragma omp target map(tofrom: total_1)
  total_1 += N;
  return total_1;
}
EOF
write_source x 1 'run()'
write_source y 2 'run()'
compile_program

expect_program_prints '101 103' x/util.o y/util.o
expect_equal "$(llvm-nm app | grep -c ' total_._decl_tgt_ref_ptr')" 1
