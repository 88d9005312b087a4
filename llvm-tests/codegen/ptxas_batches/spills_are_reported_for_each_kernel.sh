# ptxas prints the spills of a whole batch, and the report gives each kernel its own.

# shellcheck source=llvm-tests/codegen/support/ptxas_batches.sh
source "$SUPPORT/ptxas_batches.sh"
export ARCH=sm_80
for number in {1..12}; do
  count=$((2 * number))
  echo "KERNEL __attribute__((launch_bounds(1024, 2))) sum$number(double *x, int n) {
    double sums[$count] = {};
    for (int i = 0; i < n; i++)
      _Pragma(\"unroll\") for (int j = 0; j < $count; j++) sums[j] += x[i + j] * sums[(j + 1) % $count];
    _Pragma(\"unroll\") for (int j = 0; j < $count; j++) x[j] = sums[j];
  }"
done >sums.cu
cudacc sums.cu

# Prints the fields of a report that count spills.
spills() { jq '.. | objects | with_entries(select(.key | test("spill"))) | select(length > 0)' -c "$1"; }

NO_BATCHES=1 link_counting_runs alone sums.o --report alone.json
link_counting_runs batched sums.o --report batched.json
expect "$(batch_runs)" -gt 0
expect "$(single_runs)" -lt 6
expect "$(spills alone.json | sort -u | wc -l)" -gt 3
expect_equal "$(spills batched.json)" "$(spills alone.json)"
