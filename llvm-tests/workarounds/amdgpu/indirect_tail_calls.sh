# The backend fails on a tail call through a pointer that is uniform, but that a load has left in vector registers.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >tail.ll <<'EOF'
@pointer = addrspace(1) global ptr null

define void @caller() {
  %callee = load ptr, ptr addrspace(1) @pointer
  tail call void %callee()
  ret void
}
EOF
sed 's/tail call/call/' tail.ll | amd_llc -verify-machineinstrs -filetype=obj -o plain.o
fault_unless amd_llc -verify-machineinstrs -disable-symbolication -filetype=obj tail.ll -o tail.o
