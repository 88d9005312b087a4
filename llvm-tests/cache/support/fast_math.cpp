// Kernels that the SLP vectorizer treats differently if the target machine's options allow unsafe math. `HELPER`
// selects the function that they call. It is in another file so that only the link can vectorize its divisions.

#ifdef HELPER

__device__ float scaled(float a, float b, float c, float unit) { return a * b / c * (unit / 9.5f); }

#else

__device__ float scaled(float a, float b, float c, float unit);

template <int offset>
__global__ void scales_a_pair(float *__restrict a, float *__restrict b, float *__restrict c, float unit) {
  c[offset] = scaled(a[0], b[0], a[8], unit);
  c[offset + 1] = scaled(a[1], b[1], a[9], unit);
}

// Whichever of these is compiled second gets a reused machine.
template __global__ void scales_a_pair<0>(float *, float *, float *, float);
template __global__ void scales_a_pair<2>(float *, float *, float *, float);

#endif
