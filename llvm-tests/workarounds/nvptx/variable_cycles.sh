# The backend stops at variables whose initializers name each other.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >ring.ll <<'EOF'
@north = addrspace(1) global ptr addrspace(1) @south
@south = addrspace(1) global ptr addrspace(1) @north
EOF
sed 's/ @north$/ null/' ring.ll | nvidia_llc -o chain.ptx
fault_unless nvidia_llc --disable-symbolication ring.ll -o ring.ptx
