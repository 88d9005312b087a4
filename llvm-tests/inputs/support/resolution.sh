# Writes k.ll, whose kernel stores what the function `f` returns. The optimized IR so shows which `f` prevailed.

cat >k.ll <<'EOF'
declare i32 @f()

define ptx_kernel void @k(ptr %p) {
  %v = call i32 @f()
  store i32 %v, ptr %p
  ret void
}
EOF

link_to_ir() {
  offlink link "$@" --arch sm_80 --emit ll -o -
}
