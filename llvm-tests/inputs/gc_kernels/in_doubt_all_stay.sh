# An option, a script or an input that may add a root keeps every kernel, and `-v` says which it was.

# shellcheck source=llvm-tests/inputs/support/gc_kernels.sh
source "$SUPPORT/gc_kernels.sh"
echo 'USER(unused) USER(used) int main() { used(); }' >k.cu
compile_users k.cu

expect_kept used k.o
expect_kept 'unused used' k.o -Wl,--no-gc-sections
expect_kept 'unused used' k.o -Wl,--offlink-gc-kernels=off
expect_kept used k.o -Wl,--no-gc-sections,--offlink-gc-kernels=on

# expect_doubt REASON LINK_ARGUMENT...
expect_doubt() {
  run gpulink k.o -Wl,--gc-sections,--wrapper-verbose,--offlink-why=unused_k "${@:2}" -o out
  expect_has "every kernel stays, because $1" "kernel \`unused_k\` stays, because $1"
  expect_image out unused used
}
expect_doubt "offlink does not know what the host linker's option --gc-keep-exported" -Wl,--gc-keep-exported
expect_doubt 'a later link may add host code' -r -nostdlib -Wl,-u,main

echo 'SECTIONS { .kept : { KEEP(*(.text.unused)) } } INSERT AFTER .text;' >keep.ld
expect_doubt 'keep.ld is neither an object nor a linker script that only names' -Wl,-T,keep.ld

echo '#pragma comment(lib, "m")' >pragma.c
clang -c pragma.c
expect_doubt 'pragma.o names libraries for the linker to add' pragma.o

echo 'int f(void) { return 1; }' >gcc.c
gcc -flto -ffat-lto-objects -c gcc.c
expect_doubt 'gcc.o holds code for LTO' gcc.o

echo 'int cuFuncGetModule(); __attribute__((constructor)) void look_up() { cuFuncGetModule(); }' >lookup.c
echo 'int cuFuncGetModule() { return 0; }' >driver.c
clang -c lookup.c driver.c
expect_doubt "host code calls \`cuFuncGetModule\`" lookup.o driver.o
clang -shared -fPIC lookup.c -o liblookup.so
expect_doubt "host code calls \`cuFuncGetModule\`" ./liblookup.so driver.o

# Code that walks the offload entries can launch any kernel.
echo 'extern char START[]; char *volatile first; __attribute__((constructor)) void walk() { first = START; }' >walk.c
llvm-readelf --sections k.o >sections
clang -c -DSTART="__start_$(grep -om1 '[a-z_]*offload[a-z]*_entries' sections)" walk.c
expect_kept 'unused used' k.o walk.o
