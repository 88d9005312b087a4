# The workload's kernels use no more registers in total than when clang-linker-wrapper links them.
# REQUIRES: openmp-gpu

# shellcheck source=llvm-tests/models/support/openmp_gpu.sh
source "$SUPPORT/openmp_gpu.sh"

export PLATFORM=openmp-nvidia ARCH=sm_80
workload --files 1 --kernels 6
openmp_clang -c ./*.cpp

link_and_count_registers() {
  expect_prints 'ok 6 kernels' openmp_clang ./*.o
  offlink extract app -o app.cubin
  cuobjdump -res-usage app.cubin | awk -F 'REG:' '{ total += $2 } END { print total }'
}

registers=$(link_and_count_registers)
expect "$registers" -gt 0
expect "$registers" -le "$(peer link_and_count_registers)"
