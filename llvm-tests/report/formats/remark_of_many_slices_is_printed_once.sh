# A remark about a function that is copied into three slices is printed once, with its count.

cat >k.cu <<'EOF'
__device__ int leaf(int); __device__ __attribute__((noinline)) int shared(int x) { return leaf(x); }
KERNEL a(int *p) { *p = shared(*p); }
KERNEL b(int *p) { p[1] = shared(*p); }
KERNEL c(int *p) { p[2] = shared(*p); }
EOF
echo '__device__ int leaf(int x) { return x * x; }' >leaf.cu
cudacc -gline-tables-only k.cu leaf.cu

run offlink link k.o leaf.o --arch sm_80 --slice kernel -Rpass=inline -o out
expect_equal "$(wc -l <<<"$OUTPUT")" 1
expect_has k.cu:1: "'_Z4leafi' inlined" '3 times'
