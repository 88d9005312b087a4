// Makes LLVM's LDS lowering find the variables that a kernel reaches through an indirect call.
//
// LDS is the memory that the threads of a workgroup share. The lowering pass gives each kernel the LDS of the functions
// that the kernel reaches. In LLVM 19 the pass follows an indirect call only if the kernel or one of its direct callees
// makes the call, and only to the target itself, not to what the target calls. A function that the pass misses becomes
// a trap, or uses memory that its kernel does not have.
//
// The pass does follow direct calls to any depth. So while the pass runs, each function that makes an indirect call
// also calls the possible targets directly.

#include "../../indirect_calls.h"
#include "../pass_hooks.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <map>

using namespace llvm;

namespace {

constexpr unsigned LDSAddressSpace = 3;

// The calls of one signature for which LLVM's call graph has no callee, and the functions that they may reach.
struct UnknownCalls {
  SetVector<Function *> callers;
  SetVector<Function *> targets;
};

bool hasLDS(const Module &module) {
  return any_of(module.globals(),
                [](const GlobalVariable &variable) { return variable.getAddressSpace() == LDSAddressSpace; });
}

// Groups the calls that have no callee in the call graph by the hash of their signature. Each address-taken function
// with that hash is a possible target.
std::map<uint64_t, UnknownCalls> unknownCallsBySignature(Module &module) {
  std::map<uint64_t, UnknownCalls> found;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      auto *call = dyn_cast<CallBase>(&instruction);
      if (!call || call->getCalledFunction() || call->isInlineAsm())
        continue;
      UnknownCalls &calls = found[signatureOf(*call->getFunctionType(), module)];
      calls.callers.insert(&function);
      // The graph also has no callee for a call through an alias, or with another type than the function's.
      if (auto *named = dyn_cast<Function>(call->getCalledOperand()->stripPointerCastsAndAliases()))
        calls.targets.insert(named);
    }

  for (Function &function : module) {
    // A kernel can only be launched, never called. Its calling convention is a target-specific one, and those are
    // numbered from `FirstTargetCC` on.
    if (function.isDeclaration() || function.getCallingConv() >= CallingConv::FirstTargetCC ||
        !isAddressTaken(function))
      continue;
    if (auto calls = found.find(signatureOf(*function.getFunctionType(), module)); calls != found.end())
      calls->second.targets.insert(&function);
  }
  return found;
}

// Returns a new function that calls each of `targets`.
Function *createCallerOf(ArrayRef<Function *> targets, Module &module) {
  LLVMContext &context = module.getContext();
  Function *stub =
      Function::Create(FunctionType::get(Type::getVoidTy(context), false), GlobalValue::InternalLinkage, "", module);
  IRBuilder<> builder(BasicBlock::Create(context, "", stub));
  for (Function *target : targets) {
    SmallVector<Value *> arguments;
    for (Argument &parameter : target->args())
      arguments.push_back(PoisonValue::get(parameter.getType()));
    builder.CreateCall(target, arguments);
  }
  builder.CreateRetVoid();
  return stub;
}

// Makes each function that has an indirect call also call a stub, which directly calls the possible targets. Returns
// the stubs.
std::vector<Function *> addStubs(Module &module) {
  std::vector<Function *> stubs;
  if (!hasLDS(module))
    return stubs;
  for (auto &[signature, calls] : unknownCallsBySignature(module)) {
    stubs.push_back(createCallerOf(calls.targets.getArrayRef(), module));
    for (Function *caller : calls.callers)
      IRBuilder<>(caller->getEntryBlock().getTerminator()).CreateCall(stubs.back());
  }
  return stubs;
}

// Erases `stub` and the calls to it.
void removeStub(Function &stub) {
  for (User *call : make_early_inc_range(stub.users()))
    cast<CallInst>(call)->eraseFromParent();
  stub.eraseFromParent();
}

bool isLoweringPass(StringRef className) { return className.ends_with("LowerModuleLDSPass"); }

// Returns whether LLVM has lowered the LDS of `module`. The pass gathers LDS into variables such as
// `llvm.amdgcn.module.lds`, and gives those variables absolute addresses. The name is checked too, since a plugin may
// give other variables an absolute address.
bool hasLoweredLDS(const Module &module) {
  for (const GlobalVariable &variable : module.globals())
    if (variable.getAddressSpace() == LDSAddressSpace && variable.isAbsoluteSymbolRef() &&
        variable.getName().starts_with("llvm.amdgcn."))
      return true;
  return false;
}

} // namespace

void LDSLoweringHook::install(PassInstrumentationCallbacks &callbacks) {
  isWaitingForPass = !hasLoweredLDS(module);
  callbacks.registerBeforeNonSkippedPassCallback([this](StringRef pass, Any) {
    if (!isLoweringPass(pass))
      return;
    isWaitingForPass = false;
    stubs = addStubs(module);
  });
  callbacks.registerAfterPassCallback([this](StringRef pass, Any, const PreservedAnalyses &) {
    if (isLoweringPass(pass))
      for (Function *stub : std::exchange(stubs, {}))
        removeStub(*stub);
  });
}

// A pipeline or an option may leave the lowering pass out, so it is no error that the hook never saw the pass. It is an
// error only if the module's LDS was lowered all the same, since the pass then ran under a name that the hook does not
// know.
void LDSLoweringHook::checkThatItRan() const {
  if (isWaitingForPass && hasLoweredLDS(module))
    module.getContext().emitError(
        "LDS was lowered by a pass that offlink does not know, so a kernel may lack some of its LDS");
}
