# A reproducer with absolute paths, a linker script and a thin archive gives the same program after its inputs are
# gone. It does not read the system's startup files either.

# shellcheck source=llvm-tests/commands/support/reproduce.sh
source "$SUPPORT/reproduce.sh"
compile_project

inside project gpulink k.o "$PWD/project/odd name/a.o" -L"$PWD/project/lib" -lscript \
  -Wl,--offlink-reproduce=../case.tar -o app
mv project/app .
unpack_and_remove_project

strace -fe openat -o log elsewhere/case/replay.sh
run grep -v ENOENT log
expect_lacks '"/usr/lib/gcc'
cmp app "$(find elsewhere -name app)"
