// The worked example of docs/slicing.md. It needs no HIP headers.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))

__device__ int launches;

__device__ float square(float x) { return x * x; }
__device__ float halve(float x) { return x / 2; }
__device__ float (*chosen)(float) = halve;

extern "C" __global__ void area(float *x) { *x = square(*x); launches++; }
extern "C" __global__ void energy(float *x) { *x = square(*x) / 2; launches++; }
extern "C" __global__ void apply(float *x) { *x = chosen(square(*x)); }
