# A device library's protected variables are exported and not constant-folded, since a runtime may set them by name.
# FOR-EACH: ARCH gfx90a sm_80

case $ARCH in
  gfx90a) convention=amdgpu_kernel exported=--dynamic ;;
  sm_80) convention=ptx_kernel exported=--extern-only ;;
esac
cat >library.ll <<'EOF'
@client = protected addrspace(1) global i32 1234
@unused_client = weak protected addrspace(1) global i32 0
@private_state = hidden addrspace(1) global i32 0

define hidden i32 @ask() {
  %v = load i32, ptr addrspace(1) @client
  ret i32 %v
}
EOF
cat >k.ll <<EOF
declare i32 @ask()

define $convention void @k(ptr %p) {
  %v = call i32 @ask()
  store i32 %v, ptr %p
  ret void
}
EOF

offlink link k.ll --device-lib library.ll --arch "$ARCH" -o image
run llvm-nm "$exported" image
grep ' client$' <<<"$OUTPUT"
grep ' unused_client$' <<<"$OUTPUT"
expect_lacks private_state

run offlink link k.ll --device-lib library.ll --arch "$ARCH" --emit ll -o -
expect_lacks 'store i32 1234'
