# The wrapper sees no host code in such a compile, so it must keep whatever the host may register, for each GPU.
# REQUIRES: llvm23+

# shellcheck source=llvm-tests/driver/support/plain_hip.sh
source "$SUPPORT/plain_hip.sh"
flags=(-O2 -include "$FIXTURES/runtime/launch.h" --offload-arch=gfx1100 --offload-arch=gfx942:xnack+)

echo 'int host_only() { return 1; }' >empty.cpp
peer plain_compile empty.cpp "${flags[@]}" -o control.o
plain_compile empty.cpp "${flags[@]}" -o empty.o
expect_equal "$(llvm-nm empty.o | grep -v cuid)" "$(llvm-nm control.o | grep -v cuid)"

echo '__device__ long alone = 1;' >no_kernel.cpp
expect_same_kernels no_kernel.cpp "${flags[@]}"

cat >variables.cpp <<'END'
extern "C" int printf(const char *, ...);
__device__ long visible = 3;
static __device__ long file_scope = 40;
__constant__ long table[4] = {500};
__device__ long only_the_host_reads = 6000;
__device__ long never_called() { return 7; }
static __global__ void sum(long *cell) { *cell = visible + file_scope + table[0]; }
template <int N> __global__ void scale(long *cell) { *cell *= N; }

int main() {
  long fifty = 50, read = 0;
  hipMemcpyToSymbol(&file_scope, &fifty, sizeof fifty);
  hipMemcpyFromSymbol(&read, &only_the_host_reads, sizeof read);
  printf("%ld %ld\n", launch(scale<2>, launch(sum)), read);
}
END
expect_same_kernels variables.cpp "${flags[@]}"
plain_link ours.o -o app
run run_on ./app
expect_output '1106 6000'

echo '__device__ int missing(); KERNEL k(int *p) { *p = missing(); }' >undefined.cpp
expect_error plain_compile undefined.cpp "${flags[@]}" -o out
expect_has "undefined device symbol \`missing()\`"
