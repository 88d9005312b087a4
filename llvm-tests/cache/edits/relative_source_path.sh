# ptxas cannot put a source file's time into a line table, even when the file's path is relative.

# shellcheck source=llvm-tests/cache/support/relink.sh
source "$SUPPORT/relink.sh"

export PLATFORM=cuda
cp "$SUPPORT/two_kernels.cpp" k.cpp
# This relative path leads to the source from any directory that ptxas may run in.
up_to_root=$(printf '../%.0s' {1..20})
compile_and_relink "$PWD/k.cpp" -gline-tables-only -fdebug-prefix-map="$PWD=$up_to_root$PWD"

touch -d 2001-01-01 k.cpp
relink k.o -Wl,--offlink-slice=kernel

# llvm-dwarfdump fails on a cubin's relocations, after it has printed the table.
offlink extract app -o app.image
try llvm-dwarfdump --debug-line app.image
expect_has '"../../'
