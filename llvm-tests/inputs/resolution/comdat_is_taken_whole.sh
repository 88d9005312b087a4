# All members of a comdat come from the first file that has it, and its constructor is listed once.

# shellcheck source=llvm-tests/inputs/support/resolution.sh
source "$SUPPORT/resolution.sh"

for value in 7 8; do
  cat >"group$value.ll" <<EOF
\$g = comdat any
@g = global i32 $value, comdat
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @init, ptr @g }]

define i32 @f() comdat(\$g) {
  ret i32 $value
}

define internal void @init() comdat(\$g) {
  store volatile i32 ${value}0, ptr @g
  ret void
}
EOF
done

run link_to_ir k.ll group7.ll group8.ll
expect_has 'global i32 7' 'store i32 7' 'i32 70' '[1 x { i32, ptr, ptr }]'
expect_lacks 'i32 8'
