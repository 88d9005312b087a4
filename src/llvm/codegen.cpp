// What LLVM's C API lacks for setting up and querying a `TargetMachine`. `machine.rs` wraps it.

#include "shim.h"
#include "versions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

extern "C" {

// Makes the machine put constructors in `.init_array` rather than in `.ctors`.
void OfflinkUseInitArray(LLVMTargetMachineRef machine) {
  reinterpret_cast<TargetMachine *>(machine)->Options.UseInitArray = true;
}

// Resets the floating-point `TargetOptions` to those of a function without attributes. Code generation copies each
// function's attributes into the machine's options, where the optimizer would still find those values when it runs on a
// later module.
void OfflinkResetOptions(LLVMTargetMachineRef machine) {
  LLVMContext context;
  std::unique_ptr<Function> withoutAttributes(
      Function::Create(FunctionType::get(Type::getVoidTy(context), false), GlobalValue::ExternalLinkage, 0));
  copyOptionsFromAttributes(*reinterpret_cast<TargetMachine *>(machine), *withoutAttributes);
}

// Returns whether `module` has a call to anything but an intrinsic or inline assembly.
bool OfflinkCallsFunctions(LLVMModuleRef module) {
  for (const Function &function : *unwrap(module))
    for (const Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction); call && !isa<IntrinsicInst>(call) && !call->isInlineAsm())
        return true;
  return false;
}

// Returns whether `name` is a valid `-mcpu` for the machine's backend.
bool OfflinkKnowsProcessor(LLVMTargetMachineRef machine, const Text *name) {
  return subtargetInfo(*reinterpret_cast<TargetMachine *>(machine)).isCPUStringValid(name->ref());
}
}
