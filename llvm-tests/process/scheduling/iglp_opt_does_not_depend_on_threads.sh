# Kernels that steer AMD's instruction scheduler with `iglp_opt` share one slice, so their code does not depend on the
# number of threads.

cat >k.cu <<'EOF'
typedef float Tile __attribute__((ext_vector_type(16)));
typedef _Float16 Four __attribute__((ext_vector_type(4)));

template <int Rows> __global__ void multiply(Four *in, Tile *out) {
  __builtin_amdgcn_iglp_opt(0);
  Tile sum = {};
  for (int row = 0; row < Rows; row++)
    sum = __builtin_amdgcn_mfma_f32_32x32x8f16(in[row], in[row + 9], sum, 0, 0, 0);
  *out = sum;
}
template __global__ void multiply<2>(Four *, Tile *);
template __global__ void multiply<3>(Four *, Tile *);

KERNEL apart() {}
EOF
ARCH=gfx90a,gfx908 hipcc k.cu

for jobs in 1 4; do
  gpulink -shared k.o "-Wl,--wrapper-jobs=$jobs,--offlink-slice=kernel,--offlink-cache=off" -o "$jobs.so"
done
cmp 1.so 4.so

run offlink link k.o --arch gfx90a --slice kernel --dry-run -o image
expect_has 'and 1 more of k.o (together, since' "uses \`iglp_opt\`"
grep -q "kernel \`apart\` of k.o$" <<<"$OUTPUT"
