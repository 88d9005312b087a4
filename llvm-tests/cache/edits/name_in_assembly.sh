# A symbol that inline assembly names is not given a canonical name.

cat >k.ll <<'EOF'
@v__static__12 = protected addrspace(1) global i32 0

define protected amdgpu_kernel void @k() {
  call void asm sideeffect "s_add_u32 s0, s0, v__static__12@rel32@lo+4", ""()
  ret void
}
EOF
offlink link k.ll --arch gfx90a -o image

llvm-nm image | grep ' v__static__12$'
