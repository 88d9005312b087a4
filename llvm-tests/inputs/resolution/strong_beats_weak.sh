# A strong definition prevails over weak ones. Among weak ones, the first prevails.

# shellcheck source=llvm-tests/inputs/support/resolution.sh
source "$SUPPORT/resolution.sh"
echo 'define weak i32 @f() { ret i32 1 }' >weak1.ll
echo 'define weak i32 @f() { ret i32 2 }' >weak2.ll
echo 'define i32 @f() { ret i32 3 }' >strong.ll

run link_to_ir k.ll weak1.ll weak2.ll
expect_has 'store i32 1'

run link_to_ir k.ll weak2.ll weak1.ll
expect_has 'store i32 2'

run link_to_ir k.ll weak1.ll strong.ll weak2.ll
expect_has 'store i32 3'
