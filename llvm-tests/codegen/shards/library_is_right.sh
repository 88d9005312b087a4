# A library gives right answers however it is divided into shards and pieces, at each level of optimization.
# FOR-EACH: PLATFORM hip cuda
# FOR-EACH: LEVEL 1 2 3

# shellcheck source=llvm-tests/codegen/support/shards.sh
source "$SUPPORT/shards.sh"
compile_library "-O$LEVEL"

for options in "$FINEST_SHARDS,--offlink-piece-size=1" "$FINEST_SHARDS" "$USUAL_SHARDS,--offlink-piece-size=100"; do
  run link_for -Xoffload-linker "--lto-O$LEVEL" 1.o 2.o "-Wl,--wrapper-verbose,--offlink-shard-size=$options" -o app
  expect_sharded
  run run_on ./app
  expect_output 'ok 8 checks'
done
