# After an edit of one function in a large library, a link optimizes one shard and compiles one piece. It gives the bytes of a
# cold link, with any number of threads. For NVIDIA, direct calls make the whole library that one piece.
# FOR-EACH: SHAPE collectives collectives-direct
# FOR-EACH: PLATFORM hip cuda

# shellcheck source=llvm-tests/codegen/support/shapes.sh
source "$SUPPORT/shapes.sh"

compile_shape "$SHAPE" --size 16
run link_for ./*.o -Wl,--offlink-stats,--wrapper-jobs=1 -o app
expect "$(cache_misses)" -ge 8

compile_shape "$SHAPE" --size 16 --edit 1
run link_for ./*.o -Wl,--wrapper-verbose -o app
OUTPUT=$(grep 'cache miss: ' <<<"$OUTPUT")
expect_count 1 'miss: shard'
expect_count 1 'miss: piece'
# A shard that others call directly has its functions declared again, with the same result.
expect_equal "$(grep -vc 'miss: the declarations' <<<"$OUTPUT")" 2
run run_on ./app
expect_output 'ok 2 kernels'

link_for ./*.o -Wl,--offlink-cache=off,--wrapper-jobs=7 -o cold
cmp app cold

# The names of static symbols hold a hash of the directory.
mkdir elsewhere
cd elsewhere || exit
compile_shape "$SHAPE" --size 16 --edit 1
run link_for ./*.o -Wl,--offlink-stats -o app
expect_equal "$(cache_misses)" 0
