# A kernel shares its image with a callee that uses a `device_image_scope` variable, even if images may import functions.
# REQUIRES: llvm22+

# shellcheck source=llvm-tests/models/support/sycl_scoped.sh
source "$SUPPORT/sycl_scoped.sh"

compile_with_scoped_variable <<'EOF'
define spir_func void @set() #2 {
  store i32 1, ptr addrspace(1) @scoped
  ret void
}
define spir_func void @unrelated() #2 {
  ret void
}
define spir_kernel void @calls() #0 {
  call spir_func void @set()
  call spir_func void @unrelated()
  ret void
}
EOF

link_and_find_scoped_image -Wl,--sycl-allow-device-image-dependencies
expect_has 'model 8 calls' 'exported symbols: set'
expect_lacks 'imported symbols' 'specialization constants'
