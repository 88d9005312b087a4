# These undefined symbols are no error: one that only dead code refers to, the functions that the CUDA driver
# provides, and dynamic shared memory.

cat >k.cu <<'EOF'
DEVICE int missing();
DEVICE int vprintf(const char *, void *);
DEVICE void *malloc(unsigned long);
extern __shared__ int dynamic[];

DEVICE int dead() { return missing(); }
KERNEL k() { vprintf("x", malloc(dynamic[0])); }
EOF
cudacc k.cu

offlink link k.o --arch sm_80 -o image
expect_equal "$(kernels_of image)" 'sm_80: k'
