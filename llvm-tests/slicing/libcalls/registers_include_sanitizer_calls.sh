# A kernel's register count includes the functions that the backend calls for AddressSanitizer.
# LLVM 19's backend adds no such calls.
# REQUIRES: llvm22+

cat >k.ll <<'EOF'
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(i32 %at) sanitize_address {
  %cell = getelementptr i32, ptr addrspace(3) @tile, i32 %at
  store volatile i32 1, ptr addrspace(3) %cell
  ret void
}

define hidden i64 @__asan_malloc_impl(i64 %size, i64 %caller) {
  %memory = call i64 asm sideeffect "v_mov_b32 v99, 0", "=v,~{v99}"()
  ret i64 %memory
}
define hidden void @__asan_free_impl(i64, i64) { ret void }
define hidden void @__asan_poison_region(i64, i64) { ret void }
define protected void @__asan_report_store4(i64) { ret void }

!llvm.module.flags = !{!0}
!0 = !{i32 4, !"nosanitize_address", i32 1}
EOF
offlink link k.ll --arch gfx90a:xnack+ -o image

run llvm-readelf --notes image
expect "$(number_after .vgpr_count:)" -ge 100
