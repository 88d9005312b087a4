# For NVIDIA, no direct call crosses between pieces, since ptxas allocates registers across the calls in one object.

cat >k.cu <<'EOF'
#define NOINLINE static __device__ __attribute__((noinline))
NOINLINE long square(long x) { return x * x; }
NOINLINE long cube(long x) { return square(x) * x; }
NOINLINE long twice(long x) { return 2 * x; }
__device__ long (*pointer)(long) = twice;
KERNEL k(long *p) { *p = cube(*p) + pointer(*p); }
EOF
cudacc k.cu
offlink link k.o --arch sm_80 --piece-size 1 --save-temps -o image

# `twice` is alone in one piece, and another has the kernel with its two direct callees.
for piece in image.*.piece*.cubin; do
  llvm-nm --defined-only "$piece" | grep -cE ' [Tt] (k|.*(square|cube|twice).*)$' || true
done >function_counts
expect_equal "$(grep -vx 0 function_counts | sort | paste -sd ' ')" '1 3'
