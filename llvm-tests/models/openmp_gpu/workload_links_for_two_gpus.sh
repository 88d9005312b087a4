# The benchmark's OpenMP workload links for an NVIDIA and an AMD GPU at once. In each slicing mode, both images have
# every kernel with its environment, and give the right answers.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

export ARCH=sm_80,gfx90a
workload --files 2 --kernels 3
openmp_clang -c ./*.cpp
ar rc libunits.a unit*.o

offlink inspect --json main.o libunits.a >inputs.json
kernels=$(jq -r '[.images[] | select(.arch == "sm_80") | .kernels[]?.symbol] | sort | join(" ")' inputs.json)
expect_equal "$(wc -w <<<"$kernels")" 7

expect_right_on_both_gpus() {
  local platform
  for platform in openmp-nvidia openmp-amd; do
    PLATFORM=$platform run run_on "$1"
    expect_output 'ok 6 kernels'
  done
}

peer openmp_clang main.o helpers.o libunits.a -o control
expect_right_on_both_gpus ./control

for mode in auto kernel none; do
  run openmp_clang main.o helpers.o libunits.a "-Wl,--offlink-slice=$mode" -o app
  expect_output ''
  run kernels_of app
  expect_output "sm_80: $kernels" "gfx90a: $kernels"
  run offlink inspect app
  expect_count 2 __omp_rtl_device_environment
  expect_count 14 _kernel_environment
  expect_right_on_both_gpus ./app
done
