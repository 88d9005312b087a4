# The `kernel-resource-usage` remarks give each kernel the resource usage that it has in the image, callees included.

# shellcheck source=llvm-tests/codegen/support/pieces.sh
source "$SUPPORT/pieces.sh"

cat >k.hip <<'EOF'
__device__ __attribute__((noinline)) int pick(int x) {
  volatile int a[700];
  a[x] = x;
  return a[x / 2];
}
__device__ auto pointer = pick;
KERNEL by_name(int *p) { *p = pick(*p); }
KERNEL by_pointer(int *p) { *p = pointer(*p); }
EOF
hipcc k.hip

# reported KERNEL FIELD
reported() {
  jq -e --arg kernel "$1" ".targets[0].kernels[] | select(.symbol == \$kernel) | .$2" report.json
}

for size in "$FINEST" "$UNCUT"; do
  run clang++ -O2 --offload-link -shared "$B" k.o -Wl,--offlink-piece-size="$size",--offlink-report=report.json -o k.so \
    -Xoffload-linker -plugin-opt=-pass-remarks-analysis=kernel-resource-usage
  remarks=$OUTPUT
  OUTPUT=$(head -n 1 <<<"$remarks")
  expect_has 'Function Name: by_name'
  expect_equal "$(jq '.targets[0].kernels | length' report.json)" 2

  for kernel in by_name by_pointer; do
    OUTPUT=$(sed -n "/Function Name: $kernel /,\$p" <<<"$remarks")
    expect_equal "$(number_after SGPRs:)" "$(reported "$kernel" scalar_registers)"
    expect_equal "$(number_after ' VGPRs:')" "$(reported "$kernel" registers)"
    expect_equal "$(number_after '[bytes/lane]:')" "$(reported "$kernel" stack_bytes)"
    expect "$(number_after '[bytes/lane]:')" -ge 2800
    expect -n "$(number_after '[waves/SIMD]:')"
  done
done
