# A weak reference extracts no archive member, and is then null.

cat >k.ll <<'EOF'
declare extern_weak i32 @f()

define ptx_kernel void @k(ptr %p) {
  store ptr @f, ptr %p
  ret void
}
EOF
echo 'define i32 @f() { ret i32 1 }' >f.ll
llvm-as f.ll
llvm-ar rc lib.a f.bc

run offlink link k.ll lib.a --arch sm_80 --emit ll -o -
expect_has 'store ptr null'
