// Gives a dynamic `alloca` its right address on the processors that reach their stack through buffer instructions.
//
// There the stack pointer counts the bytes of a whole wave, and a private pointer those of one lane. LLVM 19 to 22 return
// the stack pointer as the `alloca`'s address without dividing it by the size of the wave. So unless the stack is empty,
// the array lies far beyond it. `llvm.stacksave` does divide, so its result serves as the address, and the `alloca` is
// kept only to move the stack pointer. That stays right in an LLVM that is mended.

#include "../shim.h"

#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace {

// The stack pointer is always a multiple of this.
constexpr uint64_t stackAlignment = 16;

bool usesFlatScratch(const TargetSubtargetInfo &subtarget) {
  return subtarget.checkFeatures("+architected-flat-scratch") ||
         subtarget.checkFeatures("+enable-flat-scratch,+flat-scratch-insts");
}

void takeAddressFromStackPointer(AllocaInst &original) {
  IRBuilder<> builder(&original);
  uint64_t alignment = original.getAlign().value();
  uint64_t padding = alignment > stackAlignment ? alignment - 1 : 0;
  uint64_t elementBytes = original.getModule()->getDataLayout().getTypeAllocSize(original.getAllocatedType());
  Value *count = builder.CreateZExtOrTrunc(original.getArraySize(), builder.getInt32Ty());
  Value *bytes = builder.CreateAdd(builder.CreateMul(count, builder.getInt32(elementBytes)), builder.getInt32(padding));

  Value *address = builder.CreateStackSave();
  AllocaInst *reservation = builder.CreateAlloca(builder.getInt8Ty(), original.getAddressSpace(), bytes);
  reservation->setAlignment(Align(stackAlignment));
  auto *takesPointer = FunctionType::get(builder.getVoidTy(), {reservation->getType()}, false);
  builder.CreateCall(InlineAsm::get(takesPointer, "", "v", /*hasSideEffects=*/true), {reservation});
  if (padding) {
    address = builder.CreatePtrAdd(address, builder.getInt32(padding));
    address = builder.CreateIntrinsic(Intrinsic::ptrmask, {address->getType(), builder.getInt32Ty()},
                                      {address, builder.getInt32(-alignment)});
  }

  // A lifetime marker must name an `alloca`, and the backend has no use for that of a dynamic one.
  for (User *user : make_early_inc_range(original.users()))
    if (cast<Instruction>(user)->isLifetimeStartOrEnd())
      cast<Instruction>(user)->eraseFromParent();
  original.replaceAllUsesWith(address);
  original.eraseFromParent();
}

} // namespace

extern "C" void OfflinkMendDynamicAllocas(LLVMTargetMachineRef machine, LLVMModuleRef module) {
  for (Function &function : *unwrap(module)) {
    SmallVector<AllocaInst *> dynamic;
    for (Instruction &instruction : instructions(function))
      if (auto *slot = dyn_cast<AllocaInst>(&instruction); slot && !slot->isStaticAlloca())
        dynamic.push_back(slot);
    if (!dynamic.empty() && !usesFlatScratch(*reinterpret_cast<TargetMachine *>(machine)->getSubtargetImpl(function)))
      for (AllocaInst *slot : dynamic)
        takeAddressFromStackPointer(*slot);
  }
}
