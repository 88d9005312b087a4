# An alias of a weak function keeps that function's body, even if another definition of its name prevails.

cat >k.ll <<'EOF'
declare i32 @f()
declare i32 @old()

define amdgpu_kernel void @k(ptr %p) {
  %a = call i32 @f()
  %b = call i32 @old()
  %v = add i32 %a, %b
  store i32 %v, ptr %p
  ret void
}
EOF
cat >weak.ll <<'EOF'
define weak i32 @f() { ret i32 1 }
@old = hidden alias i32 (), ptr @f
EOF
echo 'define i32 @f() { ret i32 30 }' >strong.ll

run offlink link k.ll weak.ll strong.ll --arch gfx90a --emit ll -o -
expect_has 'store i32 31'
