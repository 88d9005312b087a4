# The cache never hides a change to a file that the link reads indirectly: through `.incbin`, a ptxas options file or
# an LLVM response file.

cat >module.ll <<'EOF'
module asm ".pushsection .rodata\0A.incbin \22changing\22\0A.popsection"

define amdgpu_kernel void @k() { ret void }
EOF
cat >inline.ll <<'EOF'
define amdgpu_kernel void @k() {
  call void asm sideeffect ".pushsection .rodata\0A.incbin \22changing\22\0A.popsection", ""()
  ret void
}
EOF
cat >calls.ll <<'EOF'
define internal i32 @square(i32 %a) {
  %b = mul i32 %a, %a
  ret i32 %b
}

define ptx_kernel void @k(ptr %p) {
  %x = load i32, ptr %p
  %y = call i32 @square(i32 %x)
  %z = call i32 @square(i32 %y)
  store i32 %z, ptr %p
  ret void
}
EOF
printf %s '-optf changing' >outer

# expect_change_is_seen OLD_TEXT NEW_TEXT LINK_ARGUMENT...: the texts are those of the file `changing`.
expect_change_is_seen() {
  printf %s "$1" >changing
  offlink link "${@:3}" -o first

  printf %s "$2" >changing
  offlink link "${@:3}" -o cached
  offlink link "${@:3}" --cache off -o cold
  cmp cached cold
  expect_different_files first cold
}
expect_change_is_seen AAAA BBBB module.ll --arch gfx90a
expect_change_is_seen AAAA BBBB inline.ll --arch gfx90a
expect_change_is_seen --maxrregcount=64 -O0 calls.ll --arch sm_80 --ptxas-arg=--options-file=changing
expect_change_is_seen -O1 -O0 calls.ll --arch sm_80 --ptxas-arg=-optf --ptxas-arg=outer
expect_change_is_seen -inline-threshold=200 -inline-threshold=-20000 calls.ll --arch sm_80 --mllvm=@changing

# An options file that includes itself is an error.
echo -optf loop >loop
expect_error offlink link calls.ll --arch sm_80 --ptxas-arg=-optf=loop -o out
expect_has 'loop: '
