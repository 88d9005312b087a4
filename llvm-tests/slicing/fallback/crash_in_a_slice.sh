# When LLVM crashes in a slice, the program is linked as one module, with one warning that gives the cause.
# The shell function `offlink` turns that fallback off, and "$OFFLINK" leaves it on.

cp "$SUPPORT/only_whole.ll" k.ll

expect_error offlink link k.ll --arch sm_80 --slice kernel -o out
expect_has "kernel \`reads\` of k.ll" amdgcn.s.barrier

expect_status 0 "$OFFLINK" link k.ll --arch sm_80 --slice kernel -o image
expect_equal "$(wc -l <<<"$OUTPUT")" 1
expect_has 'offlink: warning: linking as one module: ' "kernel \`reads\` of k.ll" amdgcn.s.barrier
expect_equal "$(ls -A tmp)" ''

offlink link k.ll --arch sm_80 --slice none -o whole
cmp image whole
