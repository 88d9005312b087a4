# offlink passes a link on neither to itself, nor to another offlink, nor to a program that is older than the inputs.

# shellcheck source=llvm-tests/driver/support/pass_on.sh
source "$SUPPORT/pass_on.sh"
echo 'KERNEL k(int *p) { *p = 1; }' >k.hip
hipcc k.hip
make_newer k.o

mkdir linked script
ln -s "$OFFLINK" linked/clang-linker-wrapper-99
printf '#!/bin/sh\nexec "%s" wrap "$@"\n' "$OFFLINK" >script/clang-linker-wrapper
chmod +x script/clang-linker-wrapper
decoys=$(offlink prefix):$PWD/linked:$PWD/script

PATH=$decoys:$PATH expect_error gpulink -shared k.o -o out
expect_has 'k.o: the bitcode is too new' 'no clang-linker-wrapper that can read the file was found'

install_newer clang-linker-wrapper
PATH=$decoys:$PATH run gpulink -shared k.o -o lib.so
expect_output "$WARNING clang-linker-wrapper"

# With no clang around it, offlink also looks beside the libraries that the command line names.
mkdir -p toolchain/bin toolchain/lib
mv llvm99/clang-linker-wrapper-99 toolchain/bin/clang-linker-wrapper
run wrap -shared k.o -Ltoolchain/lib -o wrapped.so
expect_output "$WARNING clang-linker-wrapper"
expect_equal "$(kernels_of wrapped.so)" 'gfx90a: k'
