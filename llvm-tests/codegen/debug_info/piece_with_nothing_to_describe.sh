# In a debug build, ptxas has no complaint about a piece whose only function has no debug information.

cat >k.cu <<'EOF'
__device__ __attribute__((nodebug)) int hidden(int x) { return x * 3; }
struct Shape { virtual __device__ int sides() { return 4; } };
__device__ int (*pointer)(int) = hidden;
KERNEL a(int *p) {
  Shape shape;
  *p = pointer(*p) + (&shape)->sides();
}
KERNEL b(int *p) { *p = pointer(p[1]); }
EOF
run cudacc -O0 -g k.cu
expect_output ''

run offlink link k.o --arch sm_80 -O0 --slice kernel --piece-size 1 -o image
expect_output ''
run llvm-nm -C image
expect_has 'hidden[abi:_offlink_'
