# A report from an offlink that did not follow calls lacks some figures and findings. `offlink diff` does not show
# those as changes.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

export ARCH=sm_80
for fixture in callee-spills.cu stack-array.cu shared-memory.cu; do
  link_fixture "$fixture" new
  query new.json '
    del(.kernels[] | .functions, .total_code_bytes, .total_spill_bytes, .registers_set_by, .shared_variables)
    | .findings = findings("occupancy-step")
    | {version: 1, targets: [.]}' >old.json

  run offlink diff old.json new.json --fail-on any,findings,spills
  expect_lacks finding

  expect_error offlink diff old.json new.json --fail-on total-code
  expect_has 'no kernel has that figure'
done
