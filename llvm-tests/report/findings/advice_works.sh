# Each kind of finding for CUDA and HIP names its origin. Following its advice removes it, and improves the figure that
# it is about.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/advice.sh
source "$SUPPORT/advice.sh"

expect_finding_goes spills spills.cu spills.cu:10
expect_falls .total_spill_bytes

expect_finding_goes spills callee-spills.cu "\`crowded\` at "
expect_falls .total_spill_bytes

expect_finding_goes unbounded-stack unbounded-stack.cu "recursion in \`paths\` at "
expect_change .stack_unbounded true false

expect_finding_goes stack-array stack-array.cu stack-array.cu:8
expect_falls .stack_bytes

expect_finding_goes shared-memory shared-memory.cu wide_tile
expect_rises .occupancy.percent

expect_finding_goes indirect-call indirect-call.cu indirect-call.cu:8
expect_falls .registers

expect_finding_goes occupancy-step occupancy-step.cu "registers in \`reverse\`"
expect_rises .occupancy.percent

expect_finding_goes slow-slice slow-slice.cu "\`adjust\` makes an indirect call"
expect_change '.slice.tied_by | type' string null
