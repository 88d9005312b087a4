# Including offlink.cmake gives offlink the device link of an unchanged project with separable CUDA. The program
# reaches that library only through another target's interface, and has host code that needs GCC's LTO.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.25)
project(example CXX)
enable_language(CUDA)
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:SHELL:-nogpuinc -nogpulib -w -include $ENV{LAUNCH}>")

set_source_files_properties(main.cpp first.cpp second.cpp library.cpp PROPERTIES LANGUAGE CUDA)
add_library(parts STATIC main.cpp first.cpp second.cpp library.cpp)
set_target_properties(parts PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
add_library(example::parts ALIAS parts)

file(WRITE ${CMAKE_BINARY_DIR}/host.cpp "")
add_library(hands_it_on SHARED ${CMAKE_BINARY_DIR}/host.cpp)
target_link_libraries(hands_it_on INTERFACE $<BUILD_INTERFACE:example::parts>)

file(WRITE ${CMAKE_BINARY_DIR}/lto.cpp "int by_gcc;")
add_executable(app ${CMAKE_BINARY_DIR}/lto.cpp)
set_target_properties(app PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
target_link_options(app PRIVATE -Wl,--require-defined=by_gcc)
target_link_libraries(app hands_it_on)
EOF
build_with_include programs/kernels -DCMAKE_CXX_COMPILER=g++ -DCMAKE_CUDA_COMPILER=clang++ \
  -DCMAKE_CUDA_ARCHITECTURES=80 -DCUDAToolkit_ROOT="$PWD/cuda" -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared

PLATFORM=cuda run run_on build/app
expect_output 'ok 18 checks'
