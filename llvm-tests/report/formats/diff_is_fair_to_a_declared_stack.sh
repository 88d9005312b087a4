# clang-linker-wrapper declares no stack for what an indirect call reaches, and offlink does. A diff does not hold that
# against the kernel. It does report an array that is really new, and says that a program does not record all spills.
# FOR-EACH: ARCH gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cat >k.cu <<'EOF'
__device__ __attribute__((noinline)) void large(int *p) { volatile int a[SIZE]; a[p[0]] = 1; p[1] = a[p[2]]; }
__device__ void small(int *p) { *p = 2; }
__device__ void (*table[])(int *) = {large, small};
KERNEL indirect(int *p, int n) { table[n](p); }
KERNEL direct(int *p) { large(p); }
EOF
hipcc -DSIZE=99 k.cu
peer gpulink -shared k.o -o theirs
gpulink -shared k.o -o ours
offlink report ours -o ours.json
expect_query ours.json 'findings("stack-use") | map(.kernels[]) | sort[]' direct indirect

run offlink diff theirs ours --fail-on any,findings
expect_has '2 the same' 'not known: some spills of'

hipcc -DSIZE=8 k.cu
gpulink -shared k.o -o smaller
expect_status 1 offlink diff smaller ours --fail-on findings
expect_has 'worse: direct' 'new finding: Spills or arrays on the stack' 'cost: each thread keeps'

run offlink report ours
expect_equal "$(awk '$1 == "gfx90a" { print $NF, $3 }' <<<"$OUTPUT" | sort | xargs)" 'direct ? indirect ?'

# offlink declares a stack that is too large for HIP's dynamic one as fixed. That makes it neither better nor worse.
offlink link k.o --arch "$ARCH" --report small.json -o image
hipcc -DSIZE=5000 k.cu
offlink link k.o --arch "$ARCH" --report large.json -o image
expect_status 1 offlink diff small.json large.json --fail-on stack
expect_has 'worse: indirect'
peer gpulink -shared k.o -o theirs
gpulink -shared k.o -o ours
offlink diff theirs ours --fail-on any,findings
offlink diff ours theirs --fail-on any,findings
