# Two static functions with the same name, in files with the same name, each have a finding of their own.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

# compile_in DIRECTORY KERNEL ARRAY_SIZE FLAG...
compile_in() (
  mkdir -p "$1"
  cd "$1" || exit
  cat >k.cu <<EOF
static __device__ __attribute__((noinline)) void helper(int *p) {
  volatile int kept[$3];
  kept[*p] = 1;
  *p = kept[3];
}
KERNEL $2(int *p) { helper(p); }
EOF
  gpucc "${@:4}" "-DIN_$1" k.cu
)

check_with() {
  compile_in a small 100 "$@"
  compile_in b large 900 "$@"
  offlink link a/k.o b/k.o --arch "$ARCH" --report r.json -o image

  offlink report r.json --json >linked.json
  expect_query linked.json 'findings("stack-array") | map(.kernels)' '[["large"],["small"]]'

  offlink report image --json >finished.json
  expect_query finished.json 'findings("stack-use") | map(.kernels)' '[["large"],["small"]]'
}

check_with
check_with -gline-tables-only
