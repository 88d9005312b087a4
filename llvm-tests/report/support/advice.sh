# Checks that following a finding's advice works. Each program of fixtures/findings follows it if MENDED is defined.

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

# expect_finding_goes KIND FILE ORIGIN
# Checks that the program has a finding of that kind whose origin has the text ORIGIN, and that its fixed form has none
# of that kind. Leaves the reports old.json and new.json.
expect_finding_goes() {
  link_fixture "$2" old
  run query old.json "findings(\"$1\")[].origin"
  expect_has "$3"

  link_fixture "$2" new -DMENDED
  expect_query new.json "findings(\"$1\")" '[]'
}

# expect_change FILTER OLD NEW: the filter gives those values for the first kernel of each report.
expect_change() {
  expect_query old.json ".kernels[0] | $1" "$2"
  expect_query new.json ".kernels[0] | $1" "$3"
}

# expect_greater FILTER REPORT OTHER_REPORT: the filter gives a greater number for the first kernel of REPORT.
expect_greater() {
  local greater lesser
  greater=$(query "$2" ".kernels[0] | $1")
  lesser=$(query "$3" ".kernels[0] | $1")
  jq -en "[$greater, $lesser] | all(type == \"number\") and .[0] > .[1]" >/dev/null ||
    fail "$1 is $greater in $2, and $lesser in $3"
}

expect_falls() {
  expect_greater "$1" old.json new.json
}

expect_rises() {
  expect_greater "$1" new.json old.json
}
