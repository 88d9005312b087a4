# A shared library registers its own kernels. They are in the program only if the link chooses the archive beside it.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"
gpulink -shared b.o -o libb.so

gpulink main.o -L. -la -lb -Wl,-rpath,. -o app
expect_equal "$(kernels_of app)" 'gfx90a: ka'
run ./app
expect_count 2 fatbin
expect_count 1 'kernel kb'

expect_kernels 'ka kb' main.o -L. -la -Wl,-Bstatic -lb -Wl,-Bdynamic
expect_kernels 'ka kb' main.o -L. -la -lb -static
