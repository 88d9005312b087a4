# Constants, unused parameters, address spaces, launch bounds and the layout of shared memory cross between shards, as they
# do between the functions of one module.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
compile_library

# Prints the IR of the function whose name has $1, and its attributes.
function_ir() {
  llvm-extract --rfunc="$1" -S app.*.piece0.bc -o -
}

for size in "$FINEST_SHARDS" "$USUAL_SHARDS"; do
  run link_for 1.o 2.o -Wl,--save-temps,--wrapper-verbose,--offlink-piece-size=100000,--offlink-shard-size="$size" -o app
  expect_sharded

  # One shard calls `by_mode`, and with the finest shards two call `common_helper`.
  run function_ir by_mode
  expect_lacks 123456
  grep -qE '^define .*by_mode[a-z]*\(i64 [^,]*\)' <<<"$OUTPUT" || fail "by_mode has kept a parameter: $OUTPUT"
  run function_ir common_helper
  expect_lacks 654321 index_of

  # The kernel knows the result of `always_succeeds`, which therefore returns none.
  run function_ir always_succeeds
  grep -qE '^define .* void @' <<<"$OUTPUT" || fail "always_succeeds has kept its result: $OUTPUT"

  # The function knows its constant table, and so loads only at the two variable offsets.
  run function_ir reads_constant
  expect_equal "$(count_of ' = load ')" 2

  # LLVM 19 has no attributor in its link.
  if [[ $PLATFORM == hip ]] && ((V > 19)); then
    for function in through_pointer common_helper; do
      run function_ir "$function"
      expect_equal "$(grep -c 'store .*ptr addrspace(3)' <<<"$OUTPUT")" 2
      expect_has '"amdgpu-flat-work-group-size"="1,128"' '"amdgpu-no-workitem-id-y"'
    done
  fi
done

link_for 1.o 2.o -Wl,--offlink-shard-size="$NO_SHARDS",--offlink-report=whole.json -o whole
link_for 1.o 2.o -Wl,--offlink-shard-size="$FINEST_SHARDS",--offlink-report=shards.json -o app
shared_bytes='[.targets[0].kernels[] | {symbol, shared: .shared_bytes}] | sort_by(.symbol)'
expect_equal "$(jq "$shared_bytes" shards.json)" "$(jq "$shared_bytes" whole.json)"
jq -e "$shared_bytes | all(.shared > 0 and .shared < 4000)" shards.json
