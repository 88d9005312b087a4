# The host linker's options that decide which definition prevails act alike on host code and on device code.
# FOR-EACH: PLATFORM cpu hip cuda openmp-amd openmp-nvidia

# shellcheck source=llvm-tests/driver/support/host_line.sh
source "$SUPPORT/host_line.sh"

write_caller_of_value
write_for_both_sides one.cpp 'BOTH long value(long) { return 1; }'
write_for_both_sides two.cpp 'BOTH long value(long) { return 2; }'
write_for_both_sides other.cpp 'BOTH long other(long) { return 4; }'
write_for_both_sides wrapper.cpp '
BOTH long __real_value(long);
BOTH long __wrap_value(long x) { return __real_value(x) + 10; }'
compile_for -I"$FIXTURES/generated" ./*.cpp

cat >host.c <<'EOF'
void __wrap_free(void *p) {}
int only_for_the_host;
EOF
clang -c host.c

expect_program_prints '2 2' two.o one.o -Wl,--allow-multiple-definition
expect_program_prints '1 1' one.o two.o -Wl,-z,muldefs
expect_program_prints '1 1' one.o main.o -Wl,-z,muldefs
expect_program_prints '11 11' one.o wrapper.o host.o -Wl,--wrap=value,--wrap=free
expect_program_prints '4 4' other.o host.o -Wl,--defsym=value=other,--defsym=alias=only_for_the_host
