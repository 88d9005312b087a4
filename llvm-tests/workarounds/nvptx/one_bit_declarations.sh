# The backend declares an external `i1` variable as a predicate, which ptxas refuses.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

cat >bit.ll <<'EOF'
@flag = external addrspace(1) global i1

define void @set() {
  store i1 true, ptr addrspace(1) @flag
  ret void
}
EOF
sed 's/global i1/global i8/' bit.ll | nvidia_llc -o byte.ptx
ptxas -c -arch sm_80 byte.ptx -o byte.cubin
nvidia_llc bit.ll -o bit.ptx
fault_unless ptxas -c -arch sm_80 bit.ptx -o bit.cubin
