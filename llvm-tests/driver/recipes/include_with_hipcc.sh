# Including offlink.cmake gives offlink the device links of a project whose C++ compiler is hipcc, and that has no
# offloading flags of its own. hipcc and HIP's headers are in the root of sid.
# REQUIRES: llvm21

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

mkdir project
cat >project/main.cpp <<'SOURCE'
#include <hip/hip_runtime.h>

__global__ void answer(int *cell) { *cell = 42; }

int main() {
  int *cell, value = 0;
  (void)hipMalloc(&cell, sizeof value);
  answer<<<1, 1>>>(cell);
  (void)hipMemcpy(&value, cell, sizeof value, hipMemcpyDeviceToHost);
  printf("%d\n", value);
}
SOURCE
cat >CMakeLists.txt <<'PROJECT'
cmake_minimum_required(VERSION 3.25)
project(example CXX)
add_executable(app main.cpp)
PROJECT

# The emulator's ROCm 6.3 loads no newer code object, and has device libraries for an older LLVM.
flags="-w -mcode-object-version=5 --rocm-device-lib-path=$(clang -print-file-name=amdgcn/bitcode)"
export HCC_AMDGPU_TARGET=gfx90a
run build_with_include project -DCMAKE_CXX_COMPILER=hipcc -DCMAKE_CXX_FLAGS="$flags"
expect_has 'offlink: took 1 target, 1 with device code'

PLATFORM=hip run run_on build/app
expect_output 42
