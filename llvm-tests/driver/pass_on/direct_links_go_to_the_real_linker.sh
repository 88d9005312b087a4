# In the place of lld or clang-nvlink-wrapper, offlink passes bitcode that is too new on to that program.

# shellcheck source=llvm-tests/driver/support/pass_on.sh
source "$SUPPORT/pass_on.sh"
# shellcheck source=llvm-tests/driver/support/old_hip_driver.sh
source "$SUPPORT/old_hip_driver.sh"
install_newer lld
install_newer clang-nvlink-wrapper

write_program
old_compile -fgpu-rdc main.cpp
report='--offlink-report=reports/{output}.json'
old_link -fgpu-rdc main.o -Xoffload-linker "$report" -o app
expect -f reports/main.cpp-gfx90a.json

make_newer main.o
run old_link -fgpu-rdc main.o -Xoffload-linker "$report" -Xoffload-linker --wrapper-jobs=1 \
  -Xoffload-linker --lto-future=--future -o app
expect_output "$WARNING lld, so there is no output for $report"
expect ! -e reports/main.cpp-gfx90a.json
PLATFORM=hip run run_on ./app
expect_output 42

echo '__attribute__((nvptx_kernel)) void k(int *p) { *p = 1; }' >k.c
nvptx_clang=(clang -O2 -w --target=nvptx64-nvidia-cuda -march=sm_80 --cuda-path="$CUDA_PATH" -flto)
"${nvptx_clang[@]}" -c k.c
make_newer k.o
# clang does not start this link, since clang 19 passes an option that its own clang-nvlink-wrapper fails on.
run offlink clang-nvlink-wrapper -arch sm_80 --cuda-path="$CUDA_PATH" k.o --offlink-slice=none -o image
expect_output "$WARNING clang-nvlink-wrapper"
expect_equal "$(kernels_of image)" 'sm_80: k'
