# An archive member from nvcc that only device code needs is extracted, with its host code and its kernels.

export PLATFORM=cuda
# shellcheck source=llvm-tests/driver/support/host_line.sh
source "$SUPPORT/host_line.sh"
write_vendor_library
compile_user_of_vendor_library ''
nvcc -dc -arch=sm_80 vendor.cu
ar rc libvendor.a vendor.o

expect_program_prints 10 -L. -lvendor -lcudadevrt
run llvm-nm app
expect_has 'T configure'
kernels_of app | grep -x 'sm_80: scaling set_factor'

# A cubin also serves the later GPUs of its generation.
nvcc -dc -gencode arch=compute_80,code=sm_80 vendor.cu
ARCH=sm_86 cudacc -include "$FIXTURES/runtime/launch.h" main.cpp
link_for main.o vendor.o -o app
kernels_of app | grep -x 'sm_86: scaling set_factor'
