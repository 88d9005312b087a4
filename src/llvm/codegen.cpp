// What LLVM's C API lacks for generating code.

#include "shim.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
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

// Generates code as the C API does, but no later machine function gets the address of one of this module's.
bool OfflinkEmitAtNewAddresses(LLVMTargetMachineRef handle, LLVMModuleRef module, bool assembly, void *out) {
  auto *machine = reinterpret_cast<CodeGenMachine *>(handle);
  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager passes;
  auto *functions = new MachineModuleInfoWrapperPass(machine);
  TargetPassConfig *config = machine->createPassConfig(passes);
  config->setDisableVerify(true);
  passes.add(config);
  passes.add(functions);
  if (config->addISelPasses())
    return false;
  config->addMachinePasses();
  config->setInitialized();
  auto type = assembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
  if (machine->addAsmPrinter(passes, stream, nullptr, type, functions->getMMI().getContext()))
    return false;
  passes.run(*unwrap(module));
  // Each function gives back all that it holds, but its own bytes stay taken, since their new owner is never freed.
  auto *owner = new MachineModuleInfo(std::move(functions->getMMI()));
  for (Function &function : *unwrap(module))
    if (MachineFunction *generated = owner->getMachineFunction(function))
      generated->~MachineFunction();
  append(out, code);
  return true;
}

bool OfflinkKnowsProcessor(LLVMTargetMachineRef machine, const Text *name) {
  return reinterpret_cast<TargetMachine *>(machine)->getMCSubtargetInfo()->isCPUStringValid(name->ref());
}
}
