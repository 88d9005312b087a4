# With host LTO, device code and host symbols are read from bitcode objects and archive members.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"
hipcc -flto a.cu b.cu idle.cu
llvm-ar rcs lto.a b.o idle.o

expect_kernels 'ka kb' -flto -fuse-ld=lld main.o a.o lto.a
