# A kernel gets none of the LDS of an address-taken function that its indirect call cannot reach. LLVM 20 and later give
# a kernel the LDS of every address-taken function, and refuse this program.
# REQUIRES: llvm19

cat >k.hip <<'EOF'
#define NOINLINE static __device__ __attribute__((noinline))
NOINLINE long tiled(long x) {
  __shared__ volatile long tile[5000];
  return tile[x] = x;
}
NOINLINE long unrelated(long x, long y) { return tiled(x) + y; }
NOINLINE long small(long x) { return x + 1; }
__device__ long (*other)(long, long) = unrelated, (*pointer)(long) = small;

KERNEL k(long *p) {
  __shared__ volatile long own[5000];
  own[*p] = 1;
  *p = pointer(own[*p]);
}
EOF
hipcc k.hip
offlink link k.o --arch gfx90a -o image

run llvm-readelf --notes image
expect_equal "$(number_after .group_segment_fixed_size:)" 40000
