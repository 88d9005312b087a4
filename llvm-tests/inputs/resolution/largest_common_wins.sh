# The largest common symbol prevails, with the strictest alignment of all.

echo '@c = common global i8 0, align 64' >a.ll
echo '@c = common global i64 0, align 8' >b.ll

run offlink link a.ll b.ll --arch sm_80 --emit ll -o -
expect_has 'global i64 0, align 64'
