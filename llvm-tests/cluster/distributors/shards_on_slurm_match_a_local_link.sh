# Slurm's workers optimize the shards of a slice, which are groups of its functions, to the bytes of a local link.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/cluster/support/slurm.sh
source "$SUPPORT/slurm.sh"
# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$ROOT/llvm-tests/codegen/support/shards.sh"

compile_library
link_into local -Wl,--offlink-shard-size="$FINEST_SHARDS"
start_server slurm
link_into remote -Wl,--offlink-shard-size="$FINEST_SHARDS",--wrapper-time-trace=trace.json "$USE_ONLY_SLURM"

expect_same_as_local remote
expect_compiled_here 0 remote
expect_no_warning remote
jq -e '[.traceEvents[] | select(.cat == "shard") | .args.where] | length > 10 and all(IN("n1", "n2", "n3"))' trace.json
