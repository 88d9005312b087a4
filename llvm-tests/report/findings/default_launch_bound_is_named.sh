# An AMD kernel that has no launch bound is compiled for 1024 threads. If it spills for that reason, the finding says
# so, and its advice removes the spills.
# FOR-EACH: ARCH gfx90a gfx1100

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

bound='__attribute__((amdgpu_flat_work_group_size(1, 256)))'
cat >k.cu <<EOF
KERNEL unbounded(volatile float *p) { $(print_live_values 220) }
KERNEL $bound bounded(volatile float *p) { $(print_live_values 220) }
KERNEL $bound too_large(volatile float *p) { $(print_live_values 600) }
EOF
hipcc k.cu
offlink link k.o --arch "$ARCH" --report r.json -o image

expect_query r.json 'findings("spills") | map("\(.kernels[]) \(.origin | test("1024 threads, the default"))") | sort[]' \
  'too_large false' 'unbounded true'
run query r.json 'findings("spills")[] | select(.kernels == ["unbounded"]).advice'
expect_has __launch_bounds__
