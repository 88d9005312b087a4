# The report gives each kernel the same calls, variables in shared memory and inliner's remarks, whether or not its slice had shards.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
compile_library -gline-tables-only

# Both files have `own_function`, and either may be the one whose name gets a number.
summary='.targets[0].kernels | sort_by(.symbol)[] | {
  symbol, shared_variables, calls: [.calls[] | {caller, callee, count, file, line}] | sort,
  remarks: [.remarks[] | select(.pass == "inline") | {name, message, file, line}] | sort
}'
for size in "$FINEST_SHARDS" "$NO_SHARDS"; do
  link_for 1.o 2.o -Wl,--offlink-piece-size=1,--offlink-shard-size="$size",--offlink-report=report.json -o app
  jq "$summary" report.json | grep -v 'own_function\|own_word' >"kernels.$size"
done

diff <(sort "kernels.$FINEST_SHARDS") <(sort "kernels.$NO_SHARDS")
run cat "kernels.$FINEST_SHARDS"
expect_has common_helper NeverInline tile library.cpp
expect_lacks _offlink_

# No remark is about a function that offlink has added.
run link_for 1.o 2.o -Wl,--offlink-shard-size="$FINEST_SHARDS",--pass-remarks=.*,--pass-remarks-analysis=.* -o app
expect_has 'remark: '
expect_lacks 'offlink.'
