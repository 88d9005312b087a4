# Inputs for the tests of the hooks that find one of LLVM's passes by its name.

# Prints an AMDGPU module with LDS, an indirect call, a direct call and an `optnone` function.
write_calls() {
  cat <<'IR'
target triple = "amdgcn-amd-amdhsa"
@shared = internal addrspace(3) global [16 x i32] poison
@pointer = addrspace(1) externally_initialized global ptr @target

define internal void @user() noinline optnone {
  store volatile i32 1, ptr addrspace(3) @shared
  ret void
}
define internal void @target() noinline {
  call void @user()
  ret void
}
define amdgpu_kernel void @kernel() {
  %callee = load volatile ptr, ptr addrspace(1) @pointer
  call void %callee()
  call void @user()
  ret void
}
IR
}

# Prints an AMDGPU module with no function.
write_variable() {
  echo 'target triple = "amdgcn-amd-amdhsa"'
  echo '@variable = protected addrspace(1) externally_initialized global i32 1'
}

# Prints the module flags that make a module OpenMP's.
write_openmp_flags() {
  echo '!llvm.module.flags = !{!0, !1}'
  echo '!0 = !{i32 7, !"openmp", i32 51}'
  echo '!1 = !{i32 7, !"openmp-device", i32 51}'
}

link_amd() { offlink link --arch gfx90a --cache off -o image "$@"; }
