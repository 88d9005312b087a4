# When the fallback to one module crashes too, the link gives one error and no warning.

sed 's/store i32 0/store i32 1/' "$SUPPORT/only_whole.ll" >k.ll

expect_error "$OFFLINK" link k.ll --arch sm_80 --slice kernel -o out
expect_has "kernel \`reads\` of k.ll"
expect_lacks warning
