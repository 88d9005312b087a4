# With `--ptxas whole`, ptxas compiles each slice as a whole program, which saves registers. A slice that calls into a
# cubin stays relocatable.

cat >k.cu <<'EOF'
__device__ double total;
KERNEL a(double *p) { p[0] = p[1] / p[2] + p[3] / (p[4] + total); total = p[5] / p[6]; }
KERNEL b(double *p) { p[0] = p[1] / p[2] + p[3] / (p[4] + total); total = p[5] / p[6]; }

DEVICE int foreign();
KERNEL open(int *p) { *p = foreign(); }
EOF
echo 'DEVICE int foreign() { return 1; }' >f.cu
cudacc k.cu
cudacc -fno-offload-lto f.cu

registers_of_a() {
  run cuobjdump -res-usage image
  number_after $'Function a:\n  REG:'
}

run offlink link k.o f.o --arch sm_80 --slice kernel --ptxas relocatable -v -o image
expect_count 0 ' -ewp slice.ptx'
relocatable=$(registers_of_a)

run offlink link k.o f.o --arch sm_80 --slice kernel --ptxas whole -v -o image
# The slices of `a`, `b` and the variable.
expect_count 3 ' -ewp slice.ptx'
whole=$(registers_of_a)

expect $((whole * 10)) -le $((relocatable * 9))
expect_equal "$(kernels_of image)" 'sm_80: a b open'
