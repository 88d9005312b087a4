# A function that one input must export is exported, even if the prevailing definition is another input's linkonce_odr.

cat >once.ll <<'EOF'
define linkonce_odr protected i32 @f() unnamed_addr { ret i32 1 }

define amdgpu_kernel void @k(ptr %p) {
  %v = call i32 @f()
  store i32 %v, ptr %p
  ret void
}
EOF
echo 'define weak_odr protected i32 @f() unnamed_addr { ret i32 1 }' >weak.ll

offlink link once.ll weak.ll --arch gfx90a -o once-first
offlink link weak.ll once.ll --arch gfx90a -o weak-first
for image in once-first weak-first; do
  llvm-nm -D "$image" | grep ' W f$'
done
