# ocml.bc is found by each option and variable that clang reads. If it is missing, the error says how to get it, and the
# built-in functions still link.

export PLATFORM=hip
libraries=$ROCM_DEVICE_LIB_PATH
unset ROCM_DEVICE_LIB_PATH HIP_DEVICE_LIB_PATH ROCM_PATH
mkdir -p rocm/amdgcn/bitcode empty
cp "$libraries/ocml.bc" rocm/amdgcn/bitcode
found=$PWD/rocm/amdgcn/bitcode

echo 'KERNEL k(double *p) { *p = __builtin_log(*p); }' >log.cpp
echo 'DEVICE int strcmp(const char *, const char *); KERNEL k(char *p) { *p = strcmp(p, p + 9); }' >text.cpp
compile_for -fPIC -fno-math-errno log.cpp text.cpp

link_log() { run link_for -shared log.o -Wl,--wrapper-verbose "$@" -o app && expect_has "log.o gets log from $found/ocml.bc"; }
link_log --rocm-path="$PWD/rocm"
link_log --rocm-device-lib-path="$found"
link_log --rocm-device-lib-path=empty -Wl,--offlink-device-lib="$found/ocml.bc"
ROCM_PATH=$PWD/rocm link_log
HIP_DEVICE_LIB_PATH=$found link_log

export HIP_DEVICE_LIB_PATH=$PWD/empty
expect_error offlink link log.o --arch gfx90a -o out
expect_has "undefined device symbol \`log\` for gfx90a" "referenced by log.o, in \`k\`" 'ocml.bc, which was not found: install rocm-device-libs'
run offlink link text.o --arch gfx90a -o out
