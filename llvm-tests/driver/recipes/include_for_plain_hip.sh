# Including offlink.cmake gives offlink the device link in each compile of a HIP project that has no -fgpu-rdc.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"
# shellcheck source=llvm-tests/driver/support/direct_links.sh
source "$SUPPORT/direct_links.sh"

mkdir project
write_two_kernels >project/main.hip
cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.25)
project(example HIP)
add_compile_options(-Werror "SHELL:-include $ENV{LAUNCH}")
add_executable(app main.hip)
EOF
run build_with_include project -DCMAKE_HIP_COMPILER=clang++ -DCMAKE_HIP_ARCHITECTURES=gfx90a \
  -DCMAKE_HIP_COMPILER_ROCM_ROOT="$OFFLINK_EMULATOR/rocm" \
  -DCMAKE_HIP_FLAGS="-w -nogpuinc -nogpulib -mcode-object-version=5 -L$OFFLINK_EMULATOR/rocm/lib"
expect_has 'offlink: took 1 target, 1 with device code'
expect_equal "$(sliced_kernels report.json | wc -w)" 2

run run_on build/app
expect_output 70
