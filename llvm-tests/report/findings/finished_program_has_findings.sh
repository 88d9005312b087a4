# A report on a finished image has the findings that its figures support, and says what it cannot know without the link.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

# expect_title FILE TITLE
expect_title() {
  link_fixture "$1" image
  run offlink report image
  expect_has "$2" 'not known: variables, lines'
  run offlink report image.json
  expect_lacks 'not known'
}

case $ARCH in
  sm_80) expect_title spills.cu 'Spills or arrays on the stack' ;;
  gfx90a) expect_title spills.cu 'Register spills' ;;
esac
expect_title callee-spills.cu 'Spills or arrays on the stack'
expect_title stack-array.cu 'Spills or arrays on the stack'
expect_title shared-memory.cu 'Shared memory limits occupancy'
expect_title unbounded-stack.cu 'Unbounded stack'

link_fixture stack-array.cu fixed -DMENDED
run offlink report fixed
expect_has '0 findings' 'not known: '
