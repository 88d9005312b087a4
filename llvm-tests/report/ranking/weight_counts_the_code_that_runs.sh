# A kernel that ends its threads by an instruction is not taken for one that only traps. The slow path of NVIDIA's `sin`
# is not taken to run for each call.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cat >k.cu <<'EOF'
KERNEL ends(volatile int *p) {
  for (int i = 0; i < p[0]; i++) p[i] *= 3;
#ifdef __AMDGCN__
  __builtin_amdgcn_endpgm();
#else
  asm volatile("exit;");
  __builtin_unreachable();
#endif
}
KERNEL traps(volatile int *p) {
  for (int i = 0; i < p[0]; i++) p[i] *= 3;
  __builtin_trap();
}
#ifdef __NVPTX__
extern "C" __device__ double __nv_sin(double);
KERNEL waves(double *p, int n) { while (n--) p[n] = __nv_sin(p[n]); }
#endif
EOF
gpucc k.cu
library=()
[[ $ARCH != sm_* ]] || library=(--device-lib "$CUDA_PATH/nvvm/libdevice/libdevice.10.bc")
offlink link k.o "${library[@]}" --arch "$ARCH" --report r.json -o image

expect_query r.json '[(kernel("ends") | .weight >= .code_bytes), kernel("traps").weight]' '[true,0]'
if [[ $ARCH == sm_* ]]; then
  expect_query r.json 'kernel("waves").functions[] | select(.symbol | test("slowpath")).weight' 0
  expect_query r.json '[.findings[] | select(.origin | test("slowpath")) | select(.minor | not)]' '[]'
fi
