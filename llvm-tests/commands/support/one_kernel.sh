# Writes k.cu, which has the kernel `add(int)` and the variable `counter`.

cat >k.cu <<'EOF'
__device__ int counter;
__global__ void add(int n) { counter += n; }
EOF
