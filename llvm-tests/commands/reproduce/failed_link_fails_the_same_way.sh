# A link that fails still writes its reproducer, which fails in the same way.

# shellcheck source=llvm-tests/commands/support/reproduce.sh
source "$SUPPORT/reproduce.sh"
compile_project

expect_error offlink link project/k.o --arch sm_80 --reproduce=case.tar -o out
expect_has undefined
original_error=$OUTPUT

head -c 900 project/k.o >project/cut.o
expect_error wrap project/cut.o --offlink-reproduce=cut.tar -o out
expect_has cut.o

unpack_and_remove_project
expect_error elsewhere/case/replay.sh
expect_output "$original_error"

tar xf cut.tar
expect_error cut/replay.sh
expect_has 'cut.o: damaged object'
