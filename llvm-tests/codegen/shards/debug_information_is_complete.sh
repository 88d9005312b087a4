# With shards, the debug information describes all that it describes for one module.

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
# shellcheck source=llvm-tests/codegen/support/debug_info.sh
source "$SUPPORT/debug_info.sh"
export PLATFORM=hip

# check_objects OPTION...: links 1.o and 2.o with and without shards, and compares the programs.
check_objects() {
  local expected
  link_for -g 1.o 2.o -Wl,--offlink-shard-size="$NO_SHARDS" -o whole
  run run_on ./whole
  expected=$OUTPUT
  run link_for -g 1.o 2.o -Wl,--wrapper-verbose,--offlink-shard-size="$FINEST_SHARDS" "$@" -o app
  expect_sharded
  run run_on ./app
  expect_equal "$OUTPUT" "$expected"

  for program in whole app; do
    offlink extract "$program" -o "$program.image"
    list_debug_entries "$program.image" | cut -f 1,2 | LC_ALL=C sort -u >"$program.entries"
  done
  expect -s whole.entries
  expect_equal "$(LC_ALL=C comm -13 app.entries whole.entries)" ''
  run llvm-dwarfdump --verify app.image
  expect_has 'No errors.'
}

compile_library -g
check_objects
check_objects -Wl,--offlink-piece-size=1

for unit in 1 2; do
  compile_for -DUNIT="$unit" -DADDEND=0 -g -fno-inline -fno-eliminate-unused-debug-types -I"$FIXTURES/generated" \
    "$FIXTURES/debug-info/unit.cpp" -o "$unit.o"
done
check_objects -Wl,--offlink-piece-size=1
