# A heavy kernel with low occupancy gets a finding that names its limit, and comes before many stubs that only trap. Of
# two kernels of one size, the one whose code is in a loop comes first.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

# print_heavy NAME LOOP: a kernel that keeps 150 values live.
print_heavy() {
  echo "KERNEL __attribute__((launch_bounds(256), amdgpu_flat_work_group_size(1, 256))) $1(volatile float *p, int n) {"
  echo "$2 {"
  print_live_values 150
  echo '} }'
}
{
  echo '__device__ volatile int sink;'
  echo '__device__ __attribute__((noinline)) void complain(int n) { volatile int a[99]; a[sink] = n; sink = a[n]; }'
  for i in {1..40}; do echo "KERNEL stub$i() { complain($i); __builtin_trap(); }"; done
  print_heavy straight ''
  print_heavy looping '_Pragma("nounroll") while (n--)'
} >k.cu
gpucc -w -gline-tables-only k.cu
run offlink link k.o --arch "$ARCH" --report r.json --report - -o image

expect_equal "$(awk -v arch="$ARCH" '$1 == arch { print $(NF - 1) }' <<<"$OUTPUT" | head -n 2 | xargs)" 'looping straight'
expect_has "Low occupancy ($ARCH): looping" '(1 minor)'
expect_lacks 'Large array'

expect_query r.json '.findings[] | "\(.kind) \(.kernels[0]) \(.minor) \(.file):\(.line)" | sub("stub[0-9]+"; "stub")' \
  'low-occupancy looping null k.cu:346' 'low-occupancy straight null k.cu:43' 'stack-array stub true k.cu:2'
run query r.json '.findings[0].origin'
expect_has "$(query r.json 'kernel("looping").registers') registers"

# A release that saved no weights had no such finding, so a diff does not call it new.
jq '.targets[0] |= (del(.kernels[].weight) | .findings |= map(select(.kind != "low-occupancy")))' r.json >earlier.json
offlink diff earlier.json r.json --fail-on any,findings
