# The remark of a kernel that calls through a pointer gives an assembler expression for its number of registers.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
define amdgpu_kernel void @kernel(ptr %callee) {
  call void %callee()
  ret void
}
EOF
run amd_llc -pass-remarks-analysis=kernel-resource-usage k.ll -o k.s
expect_has ' VGPRs: '
fault_unless grep -qE ' VGPRs: [0-9]+$' <<<"$OUTPUT"
