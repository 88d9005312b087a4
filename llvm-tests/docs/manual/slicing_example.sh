# The worked example of docs/slicing.md gives the slices that the page lists and draws.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/docs/support/code_blocks.sh
source "$SUPPORT/code_blocks.sh"

ln -s "$ROOT/docs" docs
# The page names one version, and its slices are the same with later ones.
# shellcheck disable=SC2317 # The page's commands call it.
clang++-22() { clang++ "$@"; }
run cat docs/examples/slicing.hip
OUTPUT=$(grep . <<<"$OUTPUT") expect_has "$(code_block slicing.md 'A worked example' cpp)"

run eval "$(code_block slicing.md 'A worked example' sh) --save-temps"
expect_has "$(code_block slicing.md 'A worked example' '')"

defined_in_slice() {
  llvm-nm --defined-only --demangle --just-symbol-name slicing.co.*."slice$1.preopt.bc" | grep -v '^__hip_cuid\|^llvm\.' | sort | xargs
}
expect_equal "$(defined_in_slice 0)" 'apply chosen halve(float) square(float)'
expect_equal "$(defined_in_slice 1)" 'launches'
expect_equal "$(defined_in_slice 2)" 'area square(float)'
expect_equal "$(defined_in_slice 3)" 'energy square(float)'
