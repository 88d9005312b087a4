# A finding names the stack array or shared variable that causes it, from line tables or from full debug information.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

for level in -gline-tables-only -g; do
  link_fixture stack-array.cu image "$level"
  run query image.json 'findings("stack-array")[0].origin'
  expect_has "\`long_table\` at "

  link_fixture shared-memory.cu image "$level"
  run query image.json 'findings("shared-memory")[0].origin'
  expect_has 'wide_tile`'
done
