# A slice folds a constant that another slice defines, unless the constant is `externally_initialized`.

# shellcheck source=llvm-tests/slicing/support/slices.sh
source "$SUPPORT/slices.sh"

cat >k.ll <<'EOF'
target triple = "nvptx64-nvidia-cuda"

@fixed = addrspace(1) constant i32 1234
@settable = addrspace(4) externally_initialized constant i32 5678

define ptx_kernel void @a(ptr %p) {
  %v = load i32, ptr addrspace(1) @fixed
  store i32 %v, ptr %p
  ret void
}

define ptx_kernel void @b(ptr %p) {
  %v = load i32, ptr addrspace(4) @settable
  store i32 %v, ptr %p
  ret void
}
EOF
save_slices ptx k.ll --arch sm_80

run cat slices/0
expect_has '.visible .global .align 4 .u32 fixed = 1234' '.visible .const .align 4 .u32 settable = 5678'

run cat slices/1
expect_has 1234
expect_lacks ld.global

run cat slices/2
expect_has '.extern .const' ld.const
expect_lacks 5678
