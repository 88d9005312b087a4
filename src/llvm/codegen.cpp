// What LLVM's C API lacks for generating code.

#include "shim.h"

#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

extern "C" {

void OfflinkUseInitArray(LLVMTargetMachineRef machine) {
  reinterpret_cast<TargetMachine *>(machine)->Options.UseInitArray = true;
}

// Code generation copies each function's floating-point attributes to the machine, where the optimizer reads them too.
void OfflinkResetOptions(LLVMTargetMachineRef machine) {
  LLVMContext context;
  std::unique_ptr<Function> plain(
      Function::Create(FunctionType::get(Type::getVoidTy(context), false), GlobalValue::ExternalLinkage, 0));
  reinterpret_cast<TargetMachine *>(machine)->resetTargetOptions(*plain);
}

bool OfflinkKnowsProcessor(LLVMTargetMachineRef machine, const Text *name) {
  return reinterpret_cast<TargetMachine *>(machine)->getMCSubtargetInfo()->isCPUStringValid(name->ref());
}
}
