# Writes a.cu and b.cu, whose kernels `a` and `b` share a variable. `a` calls a function of b.cu.

cat >a.cu <<'EOF'
__device__ int total;
DEVICE int f(int);
KERNEL a(int *p) { total += f(*p); }
EOF

cat >b.cu <<'EOF'
extern __device__ int total;
DEVICE int f(int x) { return 3 * x; }
KERNEL b(int *p) { *p = total; }
EOF
