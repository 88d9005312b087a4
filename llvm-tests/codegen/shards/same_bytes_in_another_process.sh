# The jobs of shards hold all that they need: another process, in another directory, compiles each to the same bytes.
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
# shellcheck source=llvm-tests/cache/support/jobs.sh
source "$ROOT/llvm-tests/cache/support/jobs.sh"

compile_library
link_for 1.o 2.o -Wl,--offlink-shard-size="$FINEST_SHARDS",--offlink-save-jobs=jobs -o app
expect "$(run_saved_jobs)" -gt 20
