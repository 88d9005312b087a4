# The numbers of the calls in PTX go on from those of an earlier module of the process.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >k.ll <<'EOF'
define void @caller(ptr %callee) {
  call void %callee()
  ret void
}
EOF
one_process nvptx64-nvidia-cuda emit k.ll >alone.ptx
one_process nvptx64-nvidia-cuda discard k.ll emit k.ll >second.ptx
fault_unless cmp alone.ptx second.ptx
