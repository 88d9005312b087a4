# `--help` as an LLVM option lists LLVM's own options, however it is passed.

# shellcheck source=llvm-tests/driver/support/lto_options.sh
source "$SUPPORT/lto_options.sh"
compile_one_kernel

run gpulink k.o -Wl,-mllvm,--help
expect_has --amdgpu-

run offlink wrap -mllvm --help
expect_has --amdgpu-

run offlink wrap --offload-opt=--help-hidden
expect_has --amdgpu-
