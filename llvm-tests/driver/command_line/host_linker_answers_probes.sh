# The host linker answers when a build system asks for the linker's version. With no host linker, offlink answers.

ompcc "$FIXTURES"/example/*.c

run omplink ./*.o -Wl,--version
expect_has 'GNU ld'

run omplink ./*.o -Wl,-v -o app
expect_has 'GNU ld'
run ./app
expect_has energy

run offlink wrap --version
expect_has 'offlink 0.'
run offlink wrap --help
expect_has --offlink-slice
