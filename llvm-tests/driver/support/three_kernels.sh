# Compiles three kernels to k.o for CUDA and h.o for HIP. Two share a variable, and the third cannot be linked.

cat >k.cu <<'EOF'
static __device__ int setting = 3;
__device__ int absent();

KERNEL reader(int *p) { *p = setting * *p; }
KERNEL writer(int x) { setting = x; }
__global__ void other(float *p) { *p = absent(); }
EOF
cudacc k.cu
hipcc k.cu -o h.o
