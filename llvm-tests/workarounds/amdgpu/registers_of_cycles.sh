# A kernel that enters a cycle lacks the registers of a function that the cycle calls through a pointer.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
@pointer = addrspace(1) global ptr @wide

define internal void @even() noinline {
  call void @odd()
  ret void
}
define internal void @odd() noinline {
  call void @even()
  call void @dispatch()
  ret void
}
define internal void @dispatch() noinline {
  %callee = load ptr, ptr addrspace(1) @pointer
  call void %callee()
  ret void
}
define internal void @wide() noinline {
  call void asm sideeffect "", "~{v90}"()
  ret void
}
define amdgpu_kernel void @from_even() {
  call void @even()
  ret void
}
define amdgpu_kernel void @from_odd() {
  call void @odd()
  ret void
}
EOF
even=$(kernel_metadata k.ll from_even vgpr_count)
odd=$(kernel_metadata k.ll from_odd vgpr_count)
fault_if test $((even < odd ? even : odd)) -lt 91
