# Two slices can share a variable that the compiler shrank to `i1`. Each declares it in PTX as one byte.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.ll <<'EOF'
@state = internal addrspace(1) global i1 false

define ptx_kernel void @set() {
  store i1 true, ptr addrspace(1) @state
  ret void
}

define ptx_kernel void @get(ptr %out) {
  %bit = load i1, ptr addrspace(1) @state
  %value = select i1 %bit, i32 8, i32 3
  store i32 %value, ptr %out
  ret void
}
EOF

save_slices ptx k.ll --arch sm_80
expect_slices_with 2 '.extern .global .align 1 .b8 '
