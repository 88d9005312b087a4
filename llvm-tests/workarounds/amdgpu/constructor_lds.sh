# After LTO's pipeline, the kernel that runs constructors has none of the LDS that they use.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
@shared = internal addrspace(3) global [16 x i32] poison
@llvm.global_ctors = appending addrspace(1) global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 1, ptr @construct, ptr null }]

define internal void @construct() noinline {
  store volatile i32 1, ptr addrspace(3) @shared
  ret void
}
define amdgpu_kernel void @direct() {
  call void @construct()
  ret void
}
EOF
amd_opt -passes='lto<O2>' k.ll -o optimized.ll
expect "$(kernel_metadata optimized.ll direct group_segment_fixed_size)" -gt 0
fault_if test "$(kernel_metadata optimized.ll amdgcn.device.init group_segment_fixed_size)" -eq 0
