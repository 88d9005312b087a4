// Shows LLVM's LDS lowering the variables that lie behind a call through a pointer.
//
// The pass gives each kernel the LDS of the functions that it reaches. In LLVM 19 it follows a pointer only if the
// kernel or one of its own callees makes the call, and only to the target itself, not to what the target calls. A
// function that it misses becomes a trap, or uses memory that its kernel does not have. The pass does follow direct
// calls to any depth. So while it runs, each function that calls through a pointer also calls its targets by name.

#include "indirect_calls.h"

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
  SetVector<Function *> callers, targets;
};

bool hasLDS(const Module &module) {
  return any_of(module.globals(), [](const GlobalVariable &variable) { return variable.getAddressSpace() == LDSAddressSpace; });
}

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
    // Kernels, which have a calling convention of the target's own, can only be launched.
    if (function.isDeclaration() || function.getCallingConv() >= CallingConv::FirstTargetCC ||
        !function.hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true))
      continue;
    if (auto calls = found.find(signatureOf(*function.getFunctionType(), module)); calls != found.end())
      calls->second.targets.insert(&function);
  }
  return found;
}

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

} // namespace

uint64_t signatureOf(const FunctionType &type, const Module &module) {
  uint64_t signature = type.getNumParams();
  for (Type *parameter : type.params())
    signature = signature * 8191 + (parameter->isSized() ? module.getDataLayout().getTypeSizeInBits(parameter).getKnownMinValue() : 0);
  return signature;
}

std::vector<Function *> addCallsBehindPointers(Module &module) {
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

void removeCallsBehindPointers(Function &stub) {
  for (User *call : make_early_inc_range(stub.users()))
    cast<CallInst>(call)->eraseFromParent();
  stub.eraseFromParent();
}
