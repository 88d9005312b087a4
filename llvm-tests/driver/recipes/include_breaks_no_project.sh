# offlink.cmake leaves alone what it cannot see through: generated sources with relative names, and a directory that
# compiles C++ as CUDA by add_definitions().

mkdir -p top/cuda
echo 'int main() { return 0; }' >top/main.cpp
echo 'int generated() { return 0; }' >top/generated.in
echo 'int host_only;' >top/cuda/library.cpp
cat >top/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.19)
project(example CXX)
configure_file(generated.in configured.cpp)
configure_file(generated.in config.h)
add_custom_command(OUTPUT built.cpp COMMAND ${CMAKE_COMMAND} -E touch built.cpp)
add_library(openmp STATIC main.cpp configured.cpp config.h built.cpp)
target_compile_options(openmp PRIVATE -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
add_subdirectory(cuda)
END
cat >top/cuda/CMakeLists.txt <<END
add_definitions(-x cuda --cuda-gpu-arch=sm_80 -nocudainc -nocudalib --cuda-path=$CUDA_PATH --no-offload-new-driver -w)
add_library(cuda STATIC library.cpp)
END

run cmake -GNinja -S top -B build -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake"
expect_has 'offlink: took 2 targets, 1 with device code'
run ninja -C build -v
expect_count 3 -foffload-lto
