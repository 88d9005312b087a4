# The backend keeps its analysis of the module in a static variable, which all threads share.
# Only a race would show that in the code, so this test looks for the variable in the backend's symbol table.

# shellcheck source=llvm-tests/workarounds/support/faults.sh
source "$SUPPORT/faults.sh"

skip_without_spirv

static_variables LLVMSPIRVCodeGen >variables
grep -qx 'llvm::SPIRVModuleAnalysis::ID' variables
fault_if grep -qx 'llvm::SPIRVModuleAnalysis::MAI' variables
