# A kernel's stack leaves out frames of a cycle, even for a run that passes through the cycle only once.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

# member NAME CALLEE: prints a function with a frame of 20,000 bytes.
member() {
  cat <<EOF
define internal void @$1() noinline {
  %frame = alloca [20000 x i8], addrspace(5)
  call void @$2()
  call void asm sideeffect "", "v"(ptr addrspace(5) %frame)
  ret void
}
define amdgpu_kernel void @from_$1() {
  call void @$1()
  ret void
}
EOF
}
{
  member even odd
  member odd even
} >k.ll
even=$(kernel_metadata k.ll from_even private_segment_fixed_size)
odd=$(kernel_metadata k.ll from_odd private_segment_fixed_size)
fault_if test $((even < odd ? even : odd)) -lt 40000
