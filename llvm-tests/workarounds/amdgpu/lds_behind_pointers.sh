# A kernel gets no LDS for a function that it reaches through a pointer and then a direct call.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
@shared = internal addrspace(3) global [16 x i32] poison
@pointer = addrspace(1) global ptr @target

define internal void @user() noinline {
  store volatile i32 1, ptr addrspace(3) @shared
  ret void
}
define internal void @target() noinline {
  call void @user()
  ret void
}
define amdgpu_kernel void @indirect() {
  %callee = load ptr, ptr addrspace(1) @pointer
  call void %callee()
  ret void
}
define amdgpu_kernel void @direct() {
  call void @user()
  ret void
}
EOF
expect_equal "$(kernel_metadata k.ll direct group_segment_fixed_size)" 64
fault_if test "$(kernel_metadata k.ll indirect group_segment_fixed_size)" -lt 64
