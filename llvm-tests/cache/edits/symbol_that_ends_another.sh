# Restoring a kernel's original name leaves other symbols intact, although LLVM's string table stores `tail` and `l` as
# the end of the kernel's name. The descriptor's symbol has `.kd` after that.

cat >k.ll <<'EOF'
@tail = protected addrspace(1) global i32 0

define protected amdgpu_kernel void @k.intern.12.tail() {
  call void @l()
  ret void
}

define internal void @l() noinline {
  store volatile i32 1, ptr addrspace(1) @tail
  ret void
}
EOF
offlink link k.ll --arch gfx90a -o image

llvm-nm -j image >symbols
for symbol in k.intern.12.tail k.intern.12.tail.kd l tail; do
  grep -qxF "$symbol" symbols || fail "the image has no symbol $symbol"
done
