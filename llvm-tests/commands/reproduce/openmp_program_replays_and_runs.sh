# The reproducer of an OpenMP link gives a program that runs.

# shellcheck source=llvm-tests/commands/support/reproduce.sh
source "$SUPPORT/reproduce.sh"
mkdir project
inside project ompcc "$FIXTURES"/example/*.c
inside project omplink main.o physics.o -Wl,--offlink-reproduce=../case.tar -o app
unpack_and_remove_project

run elsewhere/case/replay.sh
expect_output ''

run "$(find elsewhere -name app)"
expect_output 'energy 332833500'
