// Lets the same source build as HIP and as CUDA.
#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define gpu(name) hip##name
#else
#include <cuda_runtime.h>
#define gpu(name) cuda##name
#endif

constexpr int BINS = 128;

// Defined in bins.cpp, so that the kernel and its callee meet only in the link.
__device__ int bin_of(int value);
