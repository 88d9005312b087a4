# A relocatable link (`-r`) finds the device runtime and makes a finished image, which the final link does not compile
# again.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

export PLATFORM=openmp-nvidia ARCH=sm_80
openmp_clang -x c -c "$FIXTURES"/example/*.c
openmp_clang -r main.o physics.o -o linked.o

run openmp_clang linked.o -Wl,--wrapper-verbose -o app
expect_lacks ptxas
expect_equal "$(kernels_of app | wc -l)" 1
run run_on ./app
expect_output 'energy 332833500'

# clang-linker-wrapper's relocatable link does not find the runtime, so the control is linked in one step.
expect_prints 'energy 332833500' peer link_for main.o physics.o
