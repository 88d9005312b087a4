# An initializer that subtracts two addresses is in the same slice as both variables.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.ll <<'EOF'
@a = hidden addrspace(1) global i32 1
@b = hidden addrspace(1) global i32 2
@distance = addrspace(1) constant i64 sub (i64 ptrtoint (ptr addrspace(1) @b to i64), i64 ptrtoint (ptr addrspace(1) @a to i64))

define amdgpu_kernel void @sets_a(i32 %x) {
  store i32 %x, ptr addrspace(1) @a
  ret void
}

define amdgpu_kernel void @apart() { ret void }
EOF

save_slices preopt.bc k.ll --arch gfx90a
run cat slices/0
expect_has '@a = internal' '@b = internal' '@distance =' '@sets_a('
expect_lacks @apart
