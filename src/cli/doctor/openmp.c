// Fails unless the region runs on a device, and gives the right sum.
#pragma omp begin declare variant match(device = {kind(nohost)})
static int is_offloaded(void) { return 1; }
#pragma omp end declare variant
#pragma omp begin declare variant match(device = {kind(host)})
static int is_offloaded(void) { return 0; }
#pragma omp end declare variant

int main(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 1; i <= 100; ++i)
    sum += i * is_offloaded();
  return sum != 5050;
}
