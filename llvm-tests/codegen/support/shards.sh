# Checks on links that optimize a slice as shards, which are groups of its functions.

# As values of --shard-size: the first makes a shard of each function that is not inlined, the second makes those that a
# large slice would get, and the third makes none.
export FINEST_SHARDS=1 USUAL_SHARDS=50 NO_SHARDS=0

# compile_library FLAG...: compiles fixtures/shards/library.cpp to 1.o and 2.o.
# shellcheck disable=SC2120 # The arguments are optional.
compile_library() {
  local unit
  for unit in 1 2; do
    compile_for -DUNIT="$unit" "$@" "$FIXTURES/shards/library.cpp" -o "$unit.o"
  done
}

# Checks that the verbose log in OUTPUT shows a slice that was optimized as shards.
expect_sharded() {
  grep -q ' shards$' <<<"$OUTPUT" || fail "no slice has shards: $OUTPUT"
  expect_lacks 'as one module after all'
}

# executed_instructions PROGRAM: runs the program on PLATFORM, and prints how many instructions the GPU executed.
executed_instructions() {
  OFFLINK_INSTRUCTION_COUNTS=$PWD/$1.counts run run_on "./$1"
  expect_has 'ok '
  expect_lacks FAIL
  jq --slurp add "$1.counts"
}
