# clang compiles a region for 1024 threads on AMD if its thread_limit is no constant, and clang 19 also does with -g.
# The finding about the spills names that bound.
# REQUIRES: llvm19 || llvm22
# FOR-EACH: ARCH gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

{
  echo 'void f(volatile float *p, int n) {'
  echo '#pragma omp target teams distribute parallel for is_device_ptr(p) thread_limit(LIMIT)'
  echo 'for (int j = 0; j < n; j++) { volatile float *q = p + j;'
  print_live_values 150 q
  echo '} }'
} >k.c

# spill_findings FLAG...
spill_findings() {
  clang -c -O2 -fopenmp -nogpulib -foffload-lto --offload-arch="$ARCH" "$@" k.c
  offlink link k.o --device-lib "$(device_runtime "$ARCH")" --arch "$ARCH" --report r.json -o image
  query r.json 'findings("spills")[] | .origin, .advice'
}

if [[ $V == 19 ]]; then cause=(-DLIMIT=192 -g); else cause=(-DLIMIT=n); fi
run spill_findings "${cause[@]}"
expect_has '1024 threads, the default' 'constant thread_limit' 'with -g'

run spill_findings -DLIMIT=192 -gline-tables-only
expect_output ''
