# A module that is optimized and never printed leaves its launch bounds to a later module at the same address.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

# Prints a module whose kernel has the launch bound $1.
annotated() {
  cat <<EOF
define ptx_kernel void @kernel(ptr %out) {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  store i32 %id, ptr %out
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{ptr @kernel, !"maxntidx", i32 $1}
EOF
}
annotated 32 >first.ll
annotated 64 >second.ll
# The allocator reuses both addresses only in some rounds.
steps=()
for _ in {1..100}; do steps+=(optimize first.ll emit second.ll); done
run one_process nvptx64-nvidia-cuda "${steps[@]}"
expect_count 100 '.entry kernel'
fault_if test "$(count_of '.maxntid 64')" -lt 100
