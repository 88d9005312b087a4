# Libraries are found where the host linker finds them: through linker scripts, under the sysroot, and in its default
# search directories.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"

mkdir deep
cp libb.a deep/libhidden.a
echo '/* like libc.so */ SEARCH_DIR(deep) GROUP ( -lhidden liba.a )' >libboth.so
expect_kernels 'ka kb' main.o -L. -lboth

mkdir -p root/opt root/usr/local/lib
cp libb.a root/opt/librooted.a
wrap --sysroot="$PWD/root" -shared -u a liba.a -L=/opt -lrooted -o rooted.so
expect_equal "$(kernels_of rooted.so)" 'gfx90a: ka kb'

cp libb.a root/usr/local/lib/libbuiltin.a
wrap --sysroot="$PWD/root" -shared -u a liba.a -lbuiltin -o builtin.so
expect_equal "$(kernels_of builtin.so)" 'gfx90a: ka kb'
