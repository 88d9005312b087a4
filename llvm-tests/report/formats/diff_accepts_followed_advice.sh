# Some findings are made only if no worse one applies. A kernel that gets one by getting better does not fail a diff.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

# link_version NAME ARRAY_SIZE THREADS
link_version() {
  {
    echo "KERNEL array(int *p) { volatile int a[$2]; a[p[0]] = 1; p[1] = a[p[2]]; }"
    echo "KERNEL __attribute__((launch_bounds($3), amdgpu_flat_work_group_size(1, $3))) crowded(volatile float *p) {"
    print_live_values 220
    echo '}'
  } >k.cu
  gpucc -w k.cu
  offlink link k.o --arch "$ARCH" --report "$1.json" -o image
}
link_version old 1024 1024
link_version new 16 256

kinds='[.findings[] | "\(.kernels[0]) \(.kind)"] | sort[]'
run query old.json "$kinds"
expect_has 'array stack-array' 'crowded spills'
run query new.json "$kinds"
expect_has 'crowded low-occupancy'
[[ $ARCH != sm_* ]] || expect_has 'array stack-use'

run offlink diff old.json new.json --fail-on findings,any
expect_has '2 better'

# With fewer registers and the same occupancy, the kernel would be just past a step.
sed 's/"low-occupancy"/"occupancy-step"/' new.json >nearer.json
offlink diff new.json nearer.json --fail-on findings,any
