#include "gpu.h"

__device__ int bin_of(int value) { return value * value % BINS; }
