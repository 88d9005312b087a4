# A link of CUDA and HIP kernels gives the same bytes on any number of threads.

# shellcheck source=llvm-tests/process/support/eight_kernels.sh
source "$SUPPORT/eight_kernels.sh"

sed 's/KERNEL k/KERNEL h/' k.cu >h.cu
hipcc h.cu

for jobs in 1 2 7; do
  gpulink -shared k.o h.o "-Wl,--wrapper-jobs=$jobs,--offlink-slice=kernel,--offlink-cache=off" -o "$jobs.so"
  cmp 1.so "$jobs.so"
done
