# A kernel's stack leaves out the frame of a function that it calls through a pointer.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
@pointer = addrspace(1) global ptr @large

define internal void @large() noinline norecurse {
  %frame = alloca [20000 x i8], addrspace(5)
  call void asm sideeffect "", "v"(ptr addrspace(5) %frame)
  ret void
}
define amdgpu_kernel void @direct() {
  call void @large()
  ret void
}
define amdgpu_kernel void @indirect() {
  %callee = load ptr, ptr addrspace(1) @pointer
  call void %callee()
  ret void
}
!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
EOF
expect "$(kernel_metadata k.ll direct private_segment_fixed_size)" -ge 20000
fault_if test "$(kernel_metadata k.ll indirect private_segment_fixed_size)" -lt 20000
