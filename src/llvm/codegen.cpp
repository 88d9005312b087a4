// What LLVM's C API lacks for setting up and querying a `TargetMachine`. `machine.rs` wraps it.

#include "shim.h"
#include "versions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace {

// Returns the attributes of `function` that turn on a floating-point member of `TargetOptions`.
SmallVector<StringRef> floatOptionsOf(const Function &function) {
  SmallVector<StringRef> names;
  for (Attribute attribute : function.getAttributes().getFnAttrs())
    if (attribute.isStringAttribute() && attribute.getKindAsString().ends_with("-fp-math") &&
        attribute.getValueAsString() == "true")
      names.push_back(attribute.getKindAsString());
  return names;
}

} // namespace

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

// Turns on just those floating-point `TargetOptions` that every function which `module` defines asks for.
//
// Whenever AMDGPU's machine creates a subtarget, it copies those options from the function that needs the subtarget,
// and the cost model reads them. So they would depend on which subtargets earlier modules have left in the machine.
// To prevent that, this first creates each subtarget that the passes may need.
void OfflinkSetOptionsForModule(LLVMTargetMachineRef machineHandle, LLVMModuleRef moduleHandle) {
  TargetMachine &machine = *reinterpret_cast<TargetMachine *>(machineHandle);
  Module &module = *unwrap(moduleHandle);

  // Until it gets the common options, this function stands for those that the passes add, which have no features.
  Function *scratch = Function::Create(FunctionType::get(Type::getVoidTy(module.getContext()), false),
                                       GlobalValue::ExternalLinkage, "", module);
  // A subtarget takes milliseconds to create. If no function asks for an option, each copy leaves the options off.
  if (any_of(module, [](const Function &function) { return !floatOptionsOf(function).empty(); }))
    for (const Function &function : module)
      machine.getSubtargetImpl(function);

  auto definitions = make_filter_range(module, [](const Function &function) { return !function.isDeclaration(); });
  if (!definitions.empty())
    for (StringRef name : floatOptionsOf(*definitions.begin()))
      if (all_of(definitions, [&](const Function &function) { return is_contained(floatOptionsOf(function), name); }))
        scratch->addFnAttr(name, "true");
  copyOptionsFromAttributes(machine, *scratch);
  scratch->eraseFromParent();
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
