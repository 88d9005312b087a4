# A fatal error from LLVM names a kernel by its original name, not by the canonical name that it was compiled under.

cat >k.ll <<'EOF'
define ptx_kernel void @k__intern__12(ptr %p) {
  %x = load double, ptr %p
  %y = call double @llvm.sin.f64(double %x)
  store double %y, ptr %p
  ret void
}
EOF

expect_error offlink link k.ll --arch sm_80 -o out
expect_has 'In function: k__intern__12'
