# offlink.cmake leaves CUDA's device links to CMake, and says so, if a library resolves its own device symbols. CUDA
# that is compiled as C++ still builds.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"
make_cuda_toolkit

cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.25)
project(example CXX CUDA)

add_library(finished STATIC k.cu)
set_target_properties(finished PROPERTIES CUDA_SEPARABLE_COMPILATION ON CUDA_RESOLVE_DEVICE_SYMBOLS ON)

add_library(as_cpp OBJECT k.cpp)
target_compile_options(as_cpp PRIVATE "SHELL:-x cuda --offload-arch=sm_80 --cuda-path=${CUDAToolkit_ROOT} -w")
EOF
echo '__global__ void k() {}' >k.cu
cp k.cu k.cpp

run cmake -GNinja -B build -DCMAKE_{CXX,CUDA}_COMPILER=clang++ -DCMAKE_CUDA_ARCHITECTURES=80 \
  -DCUDAToolkit_ROOT="$PWD/cuda" -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake"
expect_has "offlink leaves CUDA's device links to CMake"

ninja -C build as_cpp

run ninja -C build -t commands finished
expect_has --no-offload-new-driver nvlink
