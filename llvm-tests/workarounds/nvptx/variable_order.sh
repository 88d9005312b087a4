# The backend prints the variables that an initializer names in the order of a hash set of their addresses.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

{
  echo "@table = addrspace(1) global [64 x ptr addrspace(1)] [$(seq -s , -f 'ptr addrspace(1) @item%g' 64)]"
  seq -f '@item%g = addrspace(1) global i32 1' 64
} >k.ll
nvidia_llc k.ll -o k.ptx
order=$(sed -nE 's/.* item([0-9]+) = .*/\1/p' k.ptx)
expect_equal "$(sort -n <<<"$order")" "$(seq 64)"
# Both the module and the initializer have the items in ascending order.
fault_if test "$order" != "$(seq 64)"
