# `offlink diff` blames a callee that grew for the kernels that reach it, both from reports and from images.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

link_fixture callee-spills.cu old -DMENDED
link_fixture callee-spills.cu new

for extension in .json ''; do
  run offlink diff "old$extension" "new$extension" --fail-on code=10%
  expect_has '3 worse' 'total-code ' 'in crowded: '

  expect_error offlink diff "old$extension" "new$extension" --fail-on total-code=10%
  expect_has 'and 2 more'
done

expect_error offlink diff old.json new.json --fail-on spills=100
expect_has 'and 2 more'
