# Including offlink.cmake gives offlink the device link of an unchanged project in CMake's HIP language.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.25)
project(example CXX HIP)
add_compile_options(-fgpu-rdc -Werror "SHELL:-include $ENV{LAUNCH}")
add_link_options(-fgpu-rdc)

set_source_files_properties(main.cpp first.cpp second.cpp library.cpp PROPERTIES LANGUAGE HIP)
add_library(parts STATIC second.cpp library.cpp)
add_executable(app main.cpp first.cpp)
target_link_libraries(app parts)
EOF
build_with_include programs/kernels -DCMAKE_{CXX,HIP}_COMPILER=clang++ -DCMAKE_HIP_ARCHITECTURES=gfx90a \
  -DCMAKE_HIP_COMPILER_ROCM_ROOT="$OFFLINK_EMULATOR/rocm" \
  -DCMAKE_HIP_FLAGS="-w -nogpuinc -nogpulib -mcode-object-version=5 -L$OFFLINK_EMULATOR/rocm/lib"

PLATFORM=hip run run_on build/app
expect_output 'ok 18 checks'
