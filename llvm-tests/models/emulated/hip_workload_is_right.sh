# The benchmark's HIP workload gives the right answers. Those of the other models run in `cuda_hip` and `openmp_gpu`.

# shellcheck source=llvm-tests/models/support/programs.sh
source "$SUPPORT/programs.sh"

workload --model hip --files 2 --kernels 5 --divide
clang++ -O2 -w -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver --offload-arch=gfx90a -mcode-object-version=5 -c ./*.hip

PLATFORM=hip expect_both_print 'ok 10 kernels' link_for ./*.o
