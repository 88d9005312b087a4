# A library from `nvcc -dc` shares one image and its variables with the program, whether it holds a cubin, a
# compressed cubin or PTX. An object with no code for the program's GPU is an error.

export PLATFORM=cuda
# shellcheck source=llvm-tests/driver/support/host_line.sh
source "$SUPPORT/host_line.sh"
write_vendor_library
compile_user_of_vendor_library 'configure(7);'

check_library() {
  nvcc -w -Wno-deprecated-gpu-targets -dc "$@" vendor.cu
  ar rc libvendor.a vendor.o
  expect_program_prints 35 -L. -lvendor
}
check_library -arch=sm_80
check_library -arch=sm_80 --compress-mode=size
check_library -gencode arch=compute_70,code=compute_70

nvcc -dc -arch=sm_90 vendor.cu
run offlink inspect vendor.o
expect_has sm_90 set_factor

expect_error link_for main.o vendor.o -o out
expect_has 'vendor.o: ' 'none for sm_80'
