# A DPC++ program gives the right answers without optimization, and with debug information.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

check_with() {
  run icpx "$@" -c "$FIXTURES"/sycl/{main,constants,library}.cpp
  expect_output ''
  expect_checks_pass 9 "$@" ./*.o
}

check_with -O0
check_with -O2 -g
