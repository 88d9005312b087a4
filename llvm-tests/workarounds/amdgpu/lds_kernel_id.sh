# LDS lowering makes a function read the kernel's ID, and leaves it `amdgpu-no-lds-kernel-id` if it is below a call
# through a pointer.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
@shared = internal addrspace(3) global i32 poison
@pointer = addrspace(1) global ptr @target

define internal void @user() "amdgpu-no-lds-kernel-id" {
  store volatile i32 1, ptr addrspace(3) @shared
  ret void
}
define internal void @target() "amdgpu-no-lds-kernel-id" {
  store volatile i32 2, ptr addrspace(3) @shared
  call void @user()
  ret void
}
define amdgpu_kernel void @kernel() {
  %callee = load ptr, ptr addrspace(1) @pointer
  call void %callee()
  ret void
}
EOF
amd_opt -passes=amdgpu-lower-module-lds -amdgpu-lower-module-lds-strategy=table k.ll -o lowered.ll
run llvm-extract -S --func=user lowered.ll -o -
expect_has 'call i32 @llvm.amdgcn.lds.kernel.id()'
attributes=$(function_attributes lowered.ll user)
fault_if grep -q amdgpu-no-lds-kernel-id <<<"$attributes"
