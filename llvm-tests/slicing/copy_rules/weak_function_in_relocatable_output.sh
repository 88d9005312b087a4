# In relocatable output, a call to a weak function keeps its relocation, since a later link may override the function.

cat >k.ll <<'EOF'
define weak protected i32 @hook() { ret i32 1234 }

define amdgpu_kernel void @k(ptr %p) {
  %v = call i32 @hook()
  store i32 %v, ptr %p
  ret void
}
EOF
offlink link k.ll --arch gfx90a --emit obj -o k.o

run llvm-readelf --relocations k.o
expect_has ' hook'
