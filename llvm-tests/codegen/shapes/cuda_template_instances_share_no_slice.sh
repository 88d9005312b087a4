# Clang lists the instances of a CUDA kernel template in `__clang_gpu_used_external`. That list keeps them in the image,
# but does not force them into one slice.

cat >k.cu <<'EOF'
template <int N> __global__ void kernel(long *p) { *p += N; }
extern __device__ int flag;
const void *uses[] = {(void *)kernel<1>, (void *)kernel<2>, (void *)kernel<3>, &flag};
EOF
echo '__device__ int flag;' >flag.cu
cudacc k.cu flag.cu
ar rc libflag.a flag.o

run offlink link k.o libflag.a --arch sm_80 --slice kernel --save-temps --stats -o image
expect_equal "$(number_after 'offlink: slices:')" 4

run llvm-dis image.*.input0.bc -o -
expect_has @__clang_gpu_used_external

run llvm-nm --defined-only image
expect_has flag kernelILi1E kernelILi2E kernelILi3E
