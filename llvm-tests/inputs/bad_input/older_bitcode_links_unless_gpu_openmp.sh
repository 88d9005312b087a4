# Bitcode from an older LLVM links, unless it is OpenMP for a GPU. That needs the build for its own LLVM.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/inputs/support/bad_input.sh
source "$SUPPORT/bad_input.sh"
mkdir bin
cp "$OFFLINK" bin/offlink

"$(offlink_llvm "$OLDER")/bin/clang" -fopenmp --offload-arch=sm_80 -foffload-lto -nogpulib -w -c "$FIXTURES/example/main.c"
expect_error bin/offlink link main.o --arch sm_80 -o out
expect_has main.o "LLVM $OLDER" "LLVM $V" "llvm$OLDER"

PATH=$(offlink_llvm "$OLDER")/bin:$PATH cudacc k.cu -o old.o
gpulink old.o -o app
expect_equal "$(kernels_of app)" 'sm_80: k'
