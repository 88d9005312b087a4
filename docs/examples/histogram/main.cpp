#include "gpu.h"
#include <cstdio>

constexpr int THREADS = 64;

// Each thread sorts its own values into bins, and writes how many the fullest bin has.
__global__ void fullest_bin(int *result, int values) {
  int counts[BINS] = {};
  for (int i = 0; i < values; i++)
    counts[bin_of(threadIdx.x * values + i)]++;

  int most = 0;
  for (int count : counts)
    most = count > most ? count : most;
  result[threadIdx.x] = most;
}

int main() {
  int *on_device, result[THREADS];
  if (gpu(Malloc)(&on_device, sizeof result) != gpu(Success))
    return 1;
  fullest_bin<<<1, THREADS>>>(on_device, 100);
  if (gpu(Memcpy)(result, on_device, sizeof result, gpu(MemcpyDeviceToHost)) != gpu(Success))
    return 1;
  std::printf("thread 0's fullest bin has %d values\n", result[0]);
}
