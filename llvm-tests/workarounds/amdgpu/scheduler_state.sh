# The scheduler behind `llvm.amdgcn.iglp.opt` keeps its state in static variables, which all threads share.
# Only a race would show that in the code, so this test looks for the variables in the backend's symbol table.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

static_variables LLVMAMDGPUCodeGen >variables
grep -q 'vtable for .*::MFMAExpInterleaveOpt$' variables
fault_if grep -qE '::(DSW[A-Za-z]*Count|MFMAExpInterleaveOpt::[A-Za-z]*PipeCount)$' variables
