# A fatal error inside LLVM becomes an error that names the kernel and its file.

cat >k.ll <<'EOF'
declare void @llvm.amdgcn.s.barrier()

define ptx_kernel void @unlucky() {
  call void @llvm.amdgcn.s.barrier()
  ret void
}
EOF

expect_error offlink link k.ll --arch sm_80 -o out
expect_has "kernel \`unlucky\` of k.ll" amdgcn.s.barrier
