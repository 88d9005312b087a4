# Some findings are made only if no worse one applies. A kernel that gets one by getting better does not fail a diff.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

# print_kernel NAME THREADS VALUES: a kernel with that launch bound, which keeps that many values live.
print_kernel() {
  echo "KERNEL __attribute__((launch_bounds($2), amdgpu_flat_work_group_size(1, $2))) $1(volatile float *p) {"
  for ((i = 0; i < $3; i++)); do echo "float v$i = p[$i];"; done
  for ((i = 0; i < $3; i++)); do echo "p[$i] = v$i;"; done
  echo '}'
}

# link_version NAME ARRAY_SIZE THREADS VALUES
link_version() {
  echo "KERNEL array(int *p) { volatile int a[$2]; a[p[0]] = 1; p[1] = a[p[2]]; }" >k.cu
  print_kernel spilling "$3" 220 >>k.cu
  print_kernel crowded 256 "$4" >>k.cu
  gpucc -w k.cu
  offlink link k.o --arch "$ARCH" --report "$1.json" -o image
}
link_version old 1024 1024 150
link_version new 16 256 127

kinds='[.findings[] | "\(.kernels[0]) \(.kind)"] | sort[]'
run query old.json "$kinds"
expect_has 'array stack-array' 'spilling spills' 'crowded low-occupancy'
run query new.json "$kinds"
expect_has 'spilling low-occupancy' 'crowded occupancy-step'

run offlink diff old.json new.json --fail-on findings,any
expect_has '3 better'
