# An archive that comes before the reference is passed over by GNU ld and used by lld. Device code follows each.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"
hipcc b.cu -Dkb=early -o early.o
ar rcs libearly.a early.o

expect_kernels 'ka kb' main.o libearly.a liba.a libb.a
expect_kernels 'early ka' -fuse-ld=lld main.o libearly.a liba.a libb.a
