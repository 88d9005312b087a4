# Device code comes from exactly the members that the host linker extracts, for each kind of archive and each option
# that steers the extraction.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"

mkdir -p thin/x y
cp a.o b.o thin/x
env -C thin ar rcsT lib.a x/a.o x/b.o

# Both members of this archive have the same name.
cp a.o y/m.o
cp b.o m.o
ar qcs twins y/m.o m.o

expect_kernels 'ka kb' main.o liba.a libb.a
expect_kernels 'ka kb' main.o -L. -la -lb -la -lb -Wl,--exclude-libs,libextra.a
expect_kernels 'ka kb' main.o thin/lib.a
expect_kernels 'ka kb' main.o -L. -l:twins
expect_kernels 'ka kb' main.o -Wl,--start-group libb.a liba.a libextra.a -Wl,--end-group
expect_kernels 'ka kb' -fuse-ld=lld libb.a liba.a main.o
expect_kernels 'ka kb' -fuse-ld=lld main.o -Wl,--start-lib a.o b.o idle.o -Wl,--end-lib
expect_kernels 'ka kb' libextra.a -Wl,-u,a liba.a libb.a main.o
expect_kernels 'extra ka kb' main.o -Wl,--push-state,--whole-archive libextra.a -Wl,--pop-state liba.a libb.a
