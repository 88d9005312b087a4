# Shared memory that only inline assembly names is defined in the slice of that assembly, and in no other.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.ll <<'EOF'
@tile = internal addrspace(3) global [4 x i32] undef, align 4
@llvm.compiler.used = appending global [1 x ptr] [ptr addrspacecast (ptr addrspace(3) @tile to ptr)], section "llvm.metadata"

define ptx_kernel void @a() {
  call void asm sideeffect "st.shared.u32 [tile], 1;", ""()
  ret void
}

define ptx_kernel void @b() { ret void }
EOF

save_slices ptx k.ll --arch sm_80
expect_slices_with 1 tile
expect_slices_with 1 '.b8 tile[16]'
expect_slices_with 1 '[tile]'
