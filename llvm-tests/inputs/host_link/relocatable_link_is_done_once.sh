# A relocatable link finishes its device code. A later link, by offlink or by clang-linker-wrapper, neither links that
# code again nor loses its registration.

# shellcheck source=llvm-tests/inputs/support/host_link.sh
source "$SUPPORT/host_link.sh"

clang --offload-link "$B" -r b.o -o linked.o
bitcode_magic=$'BC\xC0\xDE'
expect_status 1 env LC_ALL=C grep -aqF "$bitcode_magic" linked.o

gpulink main.o a.o linked.o -fuse-ld=lld -Wl,--gc-sections -o app
run kernels_of app
expect_output 'gfx90a: ka' 'gfx90a: kb'
run ./app
expect_count 1 'kernel ka'
expect_count 1 'kernel kb'
expect_count 2 fatbin

ompcc "$FIXTURES"/example/*.c
run clang "${CPU[@]}" "$B" -r main.o physics.o -o example.o
expect_output ''
run peer omplink example.o -o app
expect_output ''
run ./app
expect_output 'energy 332833500'
