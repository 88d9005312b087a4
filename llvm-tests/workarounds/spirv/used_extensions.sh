# The backend gives a module the `opencl.used.extensions` of an earlier one.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

skip_without_spirv

echo 'define spir_func void @empty() { ret void }' >second.ll
cat second.ll - >first.ll <<'EOF'
!opencl.used.extensions = !{!0}
!0 = !{!"cl_khr_fp16"}
EOF
run one_process spirv64-unknown-unknown emit first.ll
expect_has cl_khr_fp16
run one_process spirv64-unknown-unknown discard first.ll emit second.ll
fault_if grep -q cl_khr_fp16 <<<"$OUTPUT"
