# An archive member is extracted only if it is needed, also by another member. The archive needs no symbol table, and
# `--why` says what needed the member.

# shellcheck source=llvm-tests/inputs/support/resolution.sh
source "$SUPPORT/resolution.sh"

cat >f.ll <<'EOF'
declare i32 @g()

define i32 @f() {
  %v = call i32 @g()
  ret i32 %v
}
EOF
echo 'define i32 @g() { ret i32 9 }' >g.ll
echo '@unused = global i32 1' >u.ll
for member in f g u; do
  llvm-as "$member.ll"
done
llvm-ar rcS lib.a u.bc g.bc f.bc

run link_to_ir lib.a k.ll --why g
expect_has 'store i32 9' "\`g\` comes from lib.a(g.bc), which is linked because the"
expect_lacks unused
