# A fatal error from LLVM names a kernel by its original name, not by the canonical name that it was compiled under.

cat >k.ll <<'EOF'
define ptx_kernel void @k__intern__12(ptr %p) {
  %x = load i32, ptr %p
  call void @llvm.set.rounding(i32 %x)
  ret void
}
EOF

expect_error offlink link k.ll --arch sm_80 -o out
expect_has "has no code for the operation \`set_rounding\` in \`k__intern__12\`"
