// Shows LLVM's LDS lowering the variables that lie behind a call through a pointer.
//
// The pass gives each kernel the LDS of the functions that it reaches. In LLVM 19 it follows a pointer only if the
// kernel or one of its own callees makes the call, and only to the target itself, not to what the target calls. A
// function that it misses becomes a trap, or uses memory that its kernel does not have. The pass does follow direct
// calls to any depth. So while it runs, each function that calls through a pointer also calls those functions by name.

#include "indirect_calls.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace {

constexpr unsigned LDSAddressSpace = 3;

// The functions with an instruction that names an LDS variable, directly or within a constant.
SmallPtrSet<Function *, 8> usersOfLDS(Module &module) {
  SetVector<Value *> values;
  for (GlobalVariable &variable : module.globals())
    if (variable.getAddressSpace() == LDSAddressSpace)
      values.insert(&variable);
  SmallPtrSet<Function *, 8> functions;
  for (size_t next = 0; next < values.size(); ++next)
    for (User *user : values[next]->users()) {
      if (auto *instruction = dyn_cast<Instruction>(user))
        functions.insert(instruction->getFunction());
      else if (!isa<GlobalValue>(user))
        values.insert(user);
    }
  return functions;
}

// LLVM's call graph also has no callee for a call through an alias, or with another type than the function's.
bool callsUnknownFunction(Function &function) {
  return any_of(instructions(function), [](Instruction &instruction) {
    auto *call = dyn_cast<CallBase>(&instruction);
    return call && !call->getCalledFunction() && !call->isInlineAsm();
  });
}

// The functions whose address is taken, and all that they call. Kernels, which have a calling convention of the
// target's own, can only be launched.
SetVector<Function *> reachableThroughPointers(Module &module) {
  SetVector<Function *> reached;
  for (Function &function : module)
    if (function.hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true) &&
        function.getCallingConv() < CallingConv::FirstTargetCC)
      reached.insert(&function);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Instruction &instruction : instructions(*reached[next]))
      if (auto *call = dyn_cast<CallBase>(&instruction); call && call->getCalledFunction())
        reached.insert(call->getCalledFunction());
  return reached;
}

} // namespace

Function *addCallsBehindPointers(Module &module) {
  SmallPtrSet<Function *, 8> users = usersOfLDS(module);
  if (users.empty())
    return nullptr;
  SetVector<Function *> targets = reachableThroughPointers(module);
  targets.remove_if([&](Function *function) { return !users.contains(function); });
  if (targets.empty())
    return nullptr;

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

  for (Function &function : module)
    if (callsUnknownFunction(function))
      IRBuilder<>(function.getEntryBlock().getTerminator()).CreateCall(stub);
  return stub;
}

void removeCallsBehindPointers(Function &stub) {
  for (User *call : make_early_inc_range(stub.users()))
    cast<CallInst>(call)->eraseFromParent();
  stub.eraseFromParent();
}
