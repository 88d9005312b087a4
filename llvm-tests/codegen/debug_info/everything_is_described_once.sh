# The debug information of slices and pieces describes all that clang-linker-wrapper's does. It describes a class at
# most once for each source file, not once for each piece.
# FOR-EACH: PLATFORM hip cuda cpu

# shellcheck source=llvm-tests/codegen/support/debug_info.sh
source "$SUPPORT/debug_info.sh"

check_build() {
  local name count
  build_debug_fixture "$@" -fno-eliminate-unused-debug-types
  list_debug_entries app.image >ours
  list_debug_entries control.image >control.entries
  expect -s control.entries
  expect_equal "$(LC_ALL=C comm -13 <(LC_ALL=C sort -u ours) <(LC_ALL=C sort -u control.entries))" ''

  for name in 'Box<long>' Corner Base NEVER_NAMED SCALE; do
    count=$(count_entries_named "$name" ours)
    ((count == 1 || count == 2)) || fail "$name is described $count times"
  done

  # An entry for the static variable without an address would hide the one that has it.
  expect_equal "$(awk -F '\t' '$2 == "total" { print $3 }' ours | sort -u)" located

  # The lambdas of all instances have one name, so a debugger could not tell which Holder a declaration means.
  expect_equal "$(cut -f 2 ours | grep -c '^Holder<')" 4

  if [[ $PLATFORM != cuda ]]; then
    run llvm-dwarfdump --verify app.image
    expect_has 'No errors.'
  fi
}

check_build -g -O0
# For NVIDIA, clang describes types only without optimization.
if [[ $PLATFORM == hip ]]; then
  check_build -g
fi
