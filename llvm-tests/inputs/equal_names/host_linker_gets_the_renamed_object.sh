# The host linker gets the object in which a kernel was renamed, whether an archive, a linker script or the command
# line names the original. Where the object cannot be replaced, the link fails and says how to avoid the clash.

export PLATFORM=cuda
# shellcheck source=llvm-tests/inputs/support/equal_names.sh
source "$SUPPORT/equal_names.sh"
write_different_kernels
compile_program

ar qc libboth.a x/util.o y/util.o
ar qcT libthin.a x/util.o y/util.o
echo 'GROUP(y/util.o)' >y.ld
echo 'INPUT(x/util.o y/util.o)' >list.ld
echo 'GROUP(x/util.o y/util.o)' >both.ld

expect_program_prints '1 2' libboth.a libboth.a -fuse-ld=bfd -Wl,--allow-shlib-undefined
expect_program_prints '1 2' -L. -lthin -Wl,--gc-sections
expect_program_prints '1 2' -L. -Wl,--whole-archive,-l,both,--no-whole-archive
expect_program_prints '1 2' x/util.o y.ld
expect_program_prints '1 2' list.ld
expect_program_prints '1 2' x/util.o y/util.o y/util.o -Wl,-z,muldefs

expect_error link_for main.o both.ld -o out
expect_has 'two different kernels' "\`own\`" 'in x/util.o' 'in y/util.o' -cuid=
