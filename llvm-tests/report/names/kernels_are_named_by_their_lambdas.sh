# A kernel that a library launches is labelled and placed by the user's lambda or functor. Reports, diffs, statistics
# and options all use that label.
# FOR-EACH: ARCH sm_80 gfx90a

# shellcheck source=llvm-tests/report/support/reports.sh
source "$SUPPORT/reports.sh"

cp "$FIXTURES"/report/launched/* .
mapfile -t expected < <(grep -n '[;}] // ' physics.cu | sed -E 's|^([0-9]+):.* // |physics.cu:\1 |')
expect "${#expected[@]}" = 7
places='.kernels[] | "\(.file | sub(".*/"; "")):\(.line) \(.label)"'

# A source file that was saved on Windows reads the same.
sed -i 's/$/\r/' physics.cu
for debug in -g -gline-tables-only; do
  gpucc "$debug" physics.cu
  offlink link physics.o --arch "$ARCH" --report r.json -o image
  expect_query r.json "$places" "${expected[@]}"
done

# The symbols alone name the lambdas, and the functors' classes.
offlink report image -o image.json
expect_query image.json '[.kernels[].label] | sort[]' \
  'Grid::advect, lambda 1' 'Grid::advect, lambda 2' 'Grid::norm, lambda 1' 'clear<View<float>>' 'diffuse, lambda 1' \
  'lib::launch_from_local_memory<Scale<…>>' 'lib::parallel_for<Shift>, lambda 1'

run offlink link physics.o --arch "$ARCH" --kernel 'Grid::norm, lambda 1' --cache off --stats --report one.json -o one
expect_has "\`Grid::norm, lambda 1\`"
expect_lacks launch_global

run offlink diff r.json one.json
expect_has 'removed: Grid::advect, lambda 2 (' 'removed: Shift::operator() ('
expect_lacks launch_global

# A release that saved no labels placed each kernel at its launcher. Its report still compares as the same.
jq '.targets[0].kernels[] |= (del(.label, .weight) | .file = "launchers.h" | .line = 10)' r.json >earlier.json
run offlink diff earlier.json r.json --fail-on any,findings
expect_output 'Kernels: 7 the same'
