# A kernel's figures include the helper functions that ptxas adds, and its findings include the functions that it calls
# through a pointer.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cat >k.cu <<'EOF'
KERNEL divides(long *l) { *l = l[1] / l[2]; }

__device__ void grow(int *p) {
  auto kept = (volatile int *)__builtin_alloca_with_align(*p, 256);
  kept[p[1]] = 1;
  *p = kept[0];
}
__device__ void (*hook)(int *) = grow;
KERNEL points(int *p) { hook(p); }
EOF
cudacc --cuda-feature=+ptx80 k.cu
offlink link k.o --arch sm_80 --report r.json -o image
offlink report r.json --json >linked.json
offlink report image --json >finished.json

run query linked.json '.kernels[0].functions'
expect_has _div_s64
expect_query linked.json '.kernels[0].total_code_bytes' "$(query finished.json '.kernels[0].total_code_bytes')"

run query linked.json 'findings("unbounded-stack")[0]'
expect_has "variable length in \`grow\`" 'a pointer'
