// A kernel for CUDA or HIP that needs no vendor header.
struct dim3 { unsigned x, y, z; };
extern "C" int cudaLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, __SIZE_TYPE__, void *);

__attribute__((global)) void increment(int *cell) { ++*cell; }
