# The program's definition prevails over that of a device library, and the library's other symbols are not exported.

# shellcheck source=llvm-tests/inputs/support/resolution.sh
source "$SUPPORT/resolution.sh"

cat >lib.ll <<'EOF'
@exported = global i32 1
define i32 @f() { ret i32 1 }
define void @other() { ret void }
EOF
cat >user.ll <<'EOF'
define i32 @f() { ret i32 2 }
declare void @other()

define ptx_kernel void @j() {
  call void @other()
  ret void
}
EOF

run link_to_ir k.ll user.ll --device-lib lib.ll
expect_has 'store i32 2'
expect_lacks exported
