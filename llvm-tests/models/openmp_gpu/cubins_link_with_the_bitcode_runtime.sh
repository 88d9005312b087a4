# OpenMP code that is compiled to cubins, without LTO, links with the device runtime and runs.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

export PLATFORM=openmp-nvidia ARCH=sm_80
expect_both_print 'energy 332833500' \
  openmp_clang --libomptarget-nvptx-bc-path="$(device_runtime_bitcode sm_80)" -fno-offload-lto -x c "$FIXTURES"/example/*.c

kernels_of app >images
run head -n 1 images
expect_has 'sm_80: __omp_offloading_'
