# Linkers differ in what they declare of an unbounded stack, but a kernel's own frame can still be compared. AMD's
# generations set the stack pointer by different instructions and in different units.
# FOR-EACH: ARCH sm_80 gfx90a gfx1030 gfx1100

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cat >k.cu <<'EOF'
__device__ __attribute__((noinline)) int paths(int n) { return n < 2 ? n : paths(n - 1) * paths(n - 2) + 1; }
KERNEL k(int *p) { volatile int a[SIZE]; a[p[0]] = paths(p[3]); p[1] = a[p[2]]; }
EOF
# For AMD, offlink gives the largest of these a fixed stack.
for size in 4 1024 5000; do
  gpucc -DSIZE=$size k.cu
  offlink link k.o --arch "$ARCH" --report link.json -o $size.image
  offlink report $size.image -o image.json
  expect_query image.json '.kernels[0].functions[0].frame_bytes' "$(query link.json '.kernels[0].functions[0].frame_bytes')"
done

expect_status 1 offlink diff 4.image 1024.image --fail-on stack
expect_has 'worse: k'
# On NVIDIA the small frame is a finding too.
[[ $ARCH == sm_* ]] || expect_has 'new finding: Spills or arrays on the stack'
offlink diff 1024.image 4.image --fail-on stack,findings,any
expect_status 1 offlink diff 1024.image 5000.image --fail-on stack
offlink diff 5000.image 1024.image --fail-on stack,findings,any
