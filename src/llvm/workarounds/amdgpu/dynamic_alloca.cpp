// Gives a dynamic `alloca` its right address and size, which the AMDGPU backend gets wrong in two ways.
//
// A wave is a group of 32 or 64 threads, its lanes, which share one stack pointer. Where the stack is reached through
// buffer instructions, the stack pointer counts the bytes of a whole wave, while an ordinary pointer to the stack
// counts the bytes of one lane. LLVM returns the stack pointer as the `alloca`'s address without dividing it by the
// size of the wave. `llvm.stacksave` does divide, so its result serves as the address.
//
// Where the stack is reached through flat scratch instructions, both pointers count the bytes of one lane. But LLVM
// still multiplies the `alloca`'s size by the size of the wave, and `llvm.stacksave` still divides. So inline assembly
// reads and sets the stack pointer there.
//
// In both cases an `alloca` stays, so that the function gets a frame pointer and its kernel a dynamic stack. Neither
// rewrite relies on LLVM's mistake, so both stay right in an LLVM that is fixed.

#include "../../shim.h"

#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"

using namespace llvm;

namespace {

// The stack pointer is always a multiple of this many bytes.
constexpr uint64_t stackAlignment = 16;

// Returns whether `subtarget` reaches the stack through flat scratch instructions, and not through buffer instructions.
bool usesFlatScratch(const TargetSubtargetInfo &subtarget) {
  return subtarget.checkFeatures("+architected-flat-scratch") ||
         subtarget.checkFeatures("+enable-flat-scratch,+flat-scratch-insts");
}

// Emits inline assembly that reads the stack pointer, s32, as a value of the type `pointer`.
Value *readStackPointer(IRBuilder<> &builder, Type *pointer) {
  return builder.CreateCall(InlineAsm::get(FunctionType::get(pointer, false), "s_mov_b32 $0, s32", "=s", true));
}

// Emits inline assembly that sets the stack pointer. `address` must be the same in all lanes. LLVM may not know that,
// and then keeps the address in a vector register. So the value of the first lane is read into a scalar register.
void setStackPointer(IRBuilder<> &builder, Value *address) {
  Type *word = builder.getInt32Ty();
  Value *scalar =
      builder.CreateIntrinsic(word, Intrinsic::amdgcn_readfirstlane, {builder.CreatePtrToInt(address, word)});
  auto *takesWord = FunctionType::get(builder.getVoidTy(), {word}, false);
  builder.CreateCall(InlineAsm::get(takesWord, "s_mov_b32 s32, $0", "s,~{memory}", true), {scalar});
}

// Replaces a call of `llvm.stacksave` or `llvm.stackrestore` with inline assembly.
void replaceSaveOrRestore(IntrinsicInst &call) {
  IRBuilder<> builder(&call);
  if (call.getIntrinsicID() == Intrinsic::stacksave)
    call.replaceAllUsesWith(readStackPointer(builder, call.getType()));
  else
    setStackPointer(builder, call.getArgOperand(0));
  call.eraseFromParent();
}

// Replaces the dynamic `alloca` `original` with an `alloca` that only reserves stack, and an address that is computed
// from the stack pointer.
void replaceAlloca(AllocaInst &original, bool hasFlatScratch) {
  IRBuilder<> builder(&original);
  uint64_t alignment = original.getAlign().value();
  // An `alloca` that needs more alignment than the stack has gets extra bytes, so that its address can be rounded up.
  uint64_t padding = alignment > stackAlignment ? alignment - 1 : 0;
  uint64_t elementBytes = original.getModule()->getDataLayout().getTypeAllocSize(original.getAllocatedType());
  Value *count = builder.CreateZExtOrTrunc(original.getArraySize(), builder.getInt32Ty());
  Value *bytes = builder.CreateAdd(builder.CreateMul(count, builder.getInt32(elementBytes)), builder.getInt32(padding));

  Value *address = hasFlatScratch ? readStackPointer(builder, original.getType()) : builder.CreateStackSave();
  AllocaInst *reservation = builder.CreateAlloca(builder.getInt8Ty(), original.getAddressSpace(), bytes);
  reservation->setAlignment(Align(stackAlignment));
  // An empty asm statement uses the reservation, which keeps it from being deleted.
  auto *takesPointer = FunctionType::get(builder.getVoidTy(), {reservation->getType()}, false);
  builder.CreateCall(InlineAsm::get(takesPointer, "", "v", /*hasSideEffects=*/true), {reservation});

  if (hasFlatScratch) {
    // The lanes of a wave share the stack pointer, so it moves by the most that any of them asks for.
    // The operand 0 selects the default strategy for the reduction.
    Value *most =
        builder.CreateIntrinsic(bytes->getType(), Intrinsic::amdgcn_wave_reduce_umax, {bytes, builder.getInt32(0)});
    // Adding `stackAlignment - 1` and masking with `-stackAlignment` rounds up to a multiple of `stackAlignment`.
    Value *rounded = builder.CreateAnd(builder.CreateAdd(most, builder.getInt32(stackAlignment - 1)), -stackAlignment);
    setStackPointer(builder, builder.CreatePtrAdd(address, rounded));
  }
  if (padding) {
    address = builder.CreatePtrAdd(address, builder.getInt32(padding));
    address = builder.CreateIntrinsic(Intrinsic::ptrmask, {address->getType(), builder.getInt32Ty()},
                                      {address, builder.getInt32(-alignment)});
  }

  // A lifetime marker must name an `alloca`, and the new address is not an `alloca`. The markers can go, since the
  // backend does not use those of a dynamic `alloca`.
  for (User *user : make_early_inc_range(original.users()))
    if (cast<Instruction>(user)->isLifetimeStartOrEnd())
      cast<Instruction>(user)->eraseFromParent();
  original.replaceAllUsesWith(address);
  original.eraseFromParent();
}

} // namespace

// Rewrites each dynamic `alloca` of the module. With flat scratch, also rewrites the stack saves and restores of each
// function that has such an `alloca`.
extern "C" void OfflinkFixDynamicAllocas(LLVMTargetMachineRef machine, LLVMModuleRef module) {
  for (Function &function : *unwrap(module)) {
    SmallVector<AllocaInst *> dynamic;
    SmallVector<IntrinsicInst *> savesAndRestores;
    for (Instruction &instruction : instructions(function)) {
      if (auto *slot = dyn_cast<AllocaInst>(&instruction); slot && !slot->isStaticAlloca())
        dynamic.push_back(slot);
      auto *call = dyn_cast<IntrinsicInst>(&instruction);
      if (call && (call->getIntrinsicID() == Intrinsic::stacksave || call->getIntrinsicID() == Intrinsic::stackrestore))
        savesAndRestores.push_back(call);
    }
    if (dynamic.empty())
      continue;

    bool hasFlatScratch = usesFlatScratch(*reinterpret_cast<TargetMachine *>(machine)->getSubtargetImpl(function));
    for (AllocaInst *slot : dynamic)
      replaceAlloca(*slot, hasFlatScratch);
    if (hasFlatScratch)
      for (IntrinsicInst *call : savesAndRestores)
        replaceSaveOrRestore(*call);
  }
}
