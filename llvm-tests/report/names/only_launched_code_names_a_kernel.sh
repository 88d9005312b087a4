# A kernel is not named or placed by an array's `operator()`, a helper of the library, a callback for the host, or the
# second of two lambdas. Each label that the report prints selects its kernel.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cp "$FIXTURES"/report/launched/* .
mapfile -t expected < <(grep -n '[;}] // ' lookalikes.cu | grep -v namespace | sed -E 's|^([0-9]+):.* // |\1 |')
expect "${#expected[@]}" = 6

for debug in -g -gline-tables-only; do
  gpucc "$debug" lookalikes.cu
  offlink link lookalikes.o --arch "$ARCH" --report r.json -o image
  expect_query r.json '.kernels[] | "\(.line) \(.label)"' "${expected[@]}"
done

for label in 'Norm::operator()' 'step, lambda 1'; do
  offlink link lookalikes.o --arch "$ARCH" --kernel "$label [line 1]" --report one.json -o one
  expect_query one.json '.kernels[].label' "$label"
done
