// What LLVM's C API lacks for changing calls. `calls.rs` wraps it.

#include "shim.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

extern "C" {

// Turns `call` into `if (auto value = condition()) replacement(value); else call;`. Where the replacement runs, the
// users of the call's result get zero.
void OfflinkDivertCall(LLVMValueRef call, LLVMValueRef condition, LLVMValueRef replacement) {
  auto *original = unwrap<CallInst>(call);
  IRBuilder<> builder(original);
  Value *value = builder.CreateCall(unwrap<Function>(condition));
  Value *isDiverted = builder.CreateIsNotNull(value);
  Instruction *ifDiverted = nullptr;
  Instruction *otherwise = nullptr;
  SplitBlockAndInsertIfThenElse(isDiverted, original->getIterator(), &ifDiverted, &otherwise);
  if (!original->use_empty()) {
    builder.SetInsertPoint(original);
    PHINode *result = builder.CreatePHI(original->getType(), /*NumReservedValues=*/2);
    original->replaceAllUsesWith(result);
    result->addIncoming(Constant::getNullValue(original->getType()), ifDiverted->getParent());
    result->addIncoming(original, otherwise->getParent());
  }

  original->moveBefore(*otherwise->getParent(), otherwise->getIterator());
  builder.SetInsertPoint(ifDiverted);
  builder.CreateCall(unwrap<Function>(replacement), value);
}

// Adds `alwaysinline` to `function`, unless it is `noinline`.
void OfflinkAlwaysInline(LLVMValueRef function) {
  if (!unwrap<Function>(function)->hasFnAttribute(Attribute::NoInline))
    unwrap<Function>(function)->addFnAttr(Attribute::AlwaysInline);
}

// Inserts a call of `callee`, without arguments, before `instruction`.
void OfflinkInsertCallBefore(LLVMValueRef instruction, LLVMValueRef callee) {
  IRBuilder<>(unwrap<Instruction>(instruction)).CreateCall(unwrap<Function>(callee));
}
}
