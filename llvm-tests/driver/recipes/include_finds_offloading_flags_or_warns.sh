# offlink.cmake adds -foffload-lto wherever a project gives its offloading flags. It warns if it finds no such flags, or
# no target that clang builds.

mkdir sub
echo 'int main() { return 0; }' >sub/main.c
printf '%s\n' 'cmake_minimum_required(VERSION 3.19)' 'project(example C)' 'add_subdirectory(sub)' >CMakeLists.txt

# configure COMPILER LINE...
configure() {
  printf '%s\n' 'add_executable(app main.c)' "${@:2}" >sub/CMakeLists.txt
  run cmake -GNinja -B "build-$1" -DCMAKE_C_COMPILER="$1" -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake"
}

expect_bitcode() {
  configure clang "$@"
  expect_has 'offlink: took 1 target, 1 with device code'
  expect_lacks Warning
  run ninja -C build-clang -t commands
  expect_has -foffload-lto
}

FLAG=-fopenmp-targets=nvptx64
expect_bitcode "set(CMAKE_C_FLAGS $FLAG)"
expect_bitcode "set(CMAKE_C_FLAGS_RELEASE $FLAG)"
expect_bitcode "target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:C>:--offload-arch=sm_80>)"
expect_bitcode "set_source_files_properties(main.c PROPERTIES COMPILE_OPTIONS $FLAG)"
expect_bitcode "add_definitions($FLAG)" "target_link_libraries(app $FLAG)"
expect_bitcode 'add_library(flags INTERFACE)' "target_compile_options(flags INTERFACE $FLAG)" \
  'target_link_libraries(app $<BUILD_INTERFACE:flags>)'
# The top directory cannot see these imported targets.
expect_bitcode 'add_library(Vendor::flags INTERFACE IMPORTED)' "target_compile_options(Vendor::flags INTERFACE $FLAG)" \
  'add_library(Vendor::all INTERFACE IMPORTED)' 'target_link_libraries(Vendor::all INTERFACE Vendor::flags)' \
  'target_link_libraries(app Vendor::all)'

configure clang
expect_has 'CMake Warning' 'offlink took 1 target, but found no device code'
configure gcc "set(CMAKE_C_FLAGS $FLAG)"
expect_has 'CMake Warning' 'offlink took no target'
