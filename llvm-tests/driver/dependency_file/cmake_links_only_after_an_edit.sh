# CMake 3.27 and later ask the linker for a dependency file by themselves. A second build then does nothing, until a
# device library that CMake does not know changes. Only the root of sid has such a CMake.
# REQUIRES: llvm21 || llvm23+
# FOR-EACH: GENERATOR ninja make

cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.27)
project(example CXX)
add_library(app SHARED k.cpp)
target_compile_options(app PRIVATE "SHELL:-x hip $ENV{HIP_FLAGS}")
target_link_options(app PRIVATE --offload-link "SHELL:-Xoffload-linker '${CMAKE_SOURCE_DIR}/my bias.a'")
EOF
echo 'extern "C" __device__ int bias(); KERNEL k(int *p) { *p = bias(); }' >k.cpp
echo 'int bias(void) { return 1; }' >bias.c
clang --target=amdgcn-amd-amdhsa -mcpu=gfx90a -O2 -flto -nogpulib -c bias.c -o bias.bc
llvm-ar rcs 'my bias.a' bias.bc

cmake_name=Ninja
if [[ $GENERATOR == make ]]; then cmake_name='Unix Makefiles'; fi
HIP_FLAGS="${RDC[*]} --offload-arch=gfx90a" cmake -G "$cmake_name" -B build -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake"

run cmake --build build
expect_has Linking
run cmake --build build
expect_lacks Linking

touch --date=tomorrow 'my bias.a'
run cmake --build build
expect_has Linking
