# Compiles eight CUDA kernels that share a variable to k.o.

{
  echo 'static __device__ int count;'
  for number in {0..7}; do
    echo "KERNEL k$number(int *p) { *p = count += $number; }"
  done
} >k.cu
cudacc k.cu
