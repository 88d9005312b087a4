# A program that uses DPC++'s device libraries and extensions gives the right answers in each split mode.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

icpx -std=c++20 -c "$FIXTURES/sycl/features.cpp"
for option in "${SPLIT_OPTIONS[@]}"; do
  expect_checks_pass 9 "$option" features.o
done
