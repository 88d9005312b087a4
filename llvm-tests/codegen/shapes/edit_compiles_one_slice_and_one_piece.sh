# After an edit of one function in a library, a link compiles one slice and one piece, and gives the bytes of a cold
# link. There is no case library-cuda: for NVIDIA, direct calls make all of that shape one object.
# FOR-EACH: CASE library-hip table-hip table-cuda

# shellcheck source=llvm-tests/codegen/support/shapes.sh
source "$SUPPORT/shapes.sh"
shape=${CASE%-*}
export PLATFORM=${CASE#*-}

compile_shape "$shape" --size 80
run link_for ./*.o -Wl,--offlink-stats -o app
slices=$(number_after 'offlink: slices:')
cold_misses=$(cache_misses)
expect "$slices" -le 2
expect "$cold_misses" -ge $((slices + 6))

run link_for ./*.o -Wl,--offlink-stats -o app
expect_equal "$(number_after 'cache hits:')" "$cold_misses"

compile_shape "$shape" --size 80 --edit 1
run link_for ./*.o -Wl,--offlink-stats -o app
expect_equal "$(cache_misses)" 2

link_for ./*.o -Wl,--offlink-stats,--offlink-cache=off,--wrapper-jobs=7 -o cold
cmp app cold
