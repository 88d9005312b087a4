# Device code with the architecture `generic` is linked into the image of each GPU, in any input order.
# There is no control, since clang-linker-wrapper refuses a module that has no data layout.

# shellcheck source=llvm-tests/models/support/cuda_hip.sh
source "$SUPPORT/cuda_hip.sh"

export PLATFORM=cuda
write_main_and_library
ARCH=sm_80,sm_90 cudacc main.cu

echo 'define i32 @scale(i32 %x) { ret i32 %x }' >scale.ll
echo 'int library(void) { return 0; }' >host.c
llvm-as scale.ll
clang -c host.c
offlink pack --image=file=scale.bc,triple=nvptx64-nvidia-cuda,arch=generic,kind=cuda -o package
offlink embed host.o package -o generic.o

check_link() {
  expect_prints '21 0' link_for "$@"
  run kernels_of app
  expect_output 'sm_90: first' 'sm_80: first'
}

check_link main.o generic.o
check_link generic.o main.o
