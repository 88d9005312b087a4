# With clang 23, each HIP compile without -fgpu-rdc runs the wrapper. Through offlink it gives the same instructions and
# the same kernel descriptor as without offlink, and no warning.
# REQUIRES: llvm23+

cat >k.hip <<'EOF'
__device__ float scaled(float x, int n) {
  for (int i = 0; i < 6; i++)
    x = x * n + i;
  return x / n;
}
KERNEL k(float *__restrict p, float *__restrict q, _Float16 *__restrict h, int n) {
  p[0] += q[0], p[1] += q[1];
  for (int i = 0; i < n; i++)
    h[i] += 1;
  __atomic_fetch_add(q + 2, scaled(p[2], n), __ATOMIC_RELAXED);
}
EOF

compile() {
  clang++ -x hip -nogpuinc -nogpulib -include "$FIXTURES/runtime/gpu.h" ${B:+"$B"} "$@" k.hip
}

# Compiles k.hip with the flags, and prints the instructions and the resource usage of its kernel.
describe_kernel() {
  OFFLINK_FLAGS+=' --offlink-stats' run compile -c "$@" -o k.o
  expect_lacks 'offlink: warning'
  if [[ -n $B ]]; then
    expect "$(number_after 'offlink: slices:')" -ge 1
  fi
  cp "$(offlink extract k.o -o images)" image
  llvm-objdump -d --disassemble-symbols=k --no-leading-addr image | sed -n 's| *//.*||p' | grep -v 's_nop\|s_code_end'
  llvm-readelf --notes image | grep -E 'gpr_count|segment_fixed_size|wavefront_size'
  llvm-readelf -h image | grep -E 'ABI Version|Flags'
}

check() {
  local expected
  expected=$(peer describe_kernel "$@")
  [[ $expected == *s_endpgm* ]] || fail "there is no kernel with: $*"
  expect_equal "$*: $(describe_kernel "$@")" "$*: $expected"
}

for level in -O0 -O1 -O2 -O3 -Os; do
  check --offload-arch=gfx90a "$level"
done
check --offload-arch=gfx90a -O2 -g -ffast-math -munsafe-fp-atomics -Rpass=inline --offload-compress
check --offload-arch=gfx90a:xnack+ -O3 -fno-slp-vectorize -mcode-object-version=5 -save-temps
check --offload-arch=gfx90a -O3 -fno-vectorize -fno-unroll-loops
check --offload-arch=gfx1100 -O2 -mwavefrontsize64 -mllvm -unroll-threshold=0

rm -r cache
run compile --offload-arch=gfx90a -O2 -v -c
expect_has 'offlink: cache miss'
expect_lacks --no-demangle
