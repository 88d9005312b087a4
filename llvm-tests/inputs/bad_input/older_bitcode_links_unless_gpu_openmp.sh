# Bitcode from an older LLVM links, unless it is OpenMP for a GPU. That needs the build for its own LLVM.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"
mkdir bin
cp "$OFFLINK" bin/offlink

clang-19 -fopenmp --offload-arch=sm_80 -foffload-lto -w -c "$FIXTURES/example/main.c"
expect_error bin/offlink link main.o --arch sm_80 -o out
expect_has main.o 'LLVM 19' 'LLVM 22' llvm19

PATH=$(offlink_llvm 19)/bin:$PATH cudacc k.cu -o old.o
gpulink old.o -o app
expect_equal "$(kernels_of app)" 'sm_80: k'
