# A callee that spills, and that three kernels reach, is one finding with its call chain. A kernel's totals are the
# sums over the functions that it reaches.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

link_fixture callee-spills.cu image

findings='findings("spills") | map(select(.chain[2] == "_Z7crowdedPVi"))'
expect_query image.json "$findings | map(.kernels)" '[["first","second","third"]]'
run query image.json "$findings | .[0].origin"
expect_has "\`first\` → \`between\` → \`crowded\`"
expect_query image.json '.kernels[0].registers_set_by' _Z7crowdedPVi

# expect_sum KERNEL_FIELD FUNCTION_FIELD
expect_sum() {
  expect_query image.json ".kernels[0].functions | map(.$2 | type) | unique" '["number"]'
  expect_query image.json ".kernels[0].$1" "$(query image.json ".kernels[0].functions | map(.$2) | add")"
}
expect_sum total_code_bytes code_bytes
expect_sum total_spill_bytes spill_bytes
expect_sum stack_bytes frame_bytes

# The callee's spills are also known when it is compiled in another piece.
offlink link k.o --arch "$ARCH" --piece-size 5 --report pieces.json -o cut
expect "$(query pieces.json '.kernels[0].functions[2].spill_bytes')" -gt 100

# The image alone gives the same total.
offlink report image --json >finished.json
expect_query finished.json '.kernels[] | select(.symbol == "first") | .total_code_bytes' \
  "$(query image.json '.kernels[0].total_code_bytes')"
