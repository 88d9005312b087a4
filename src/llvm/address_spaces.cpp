// Moves a read-only variable to another address space.

#include "shim.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace {

// Returns whether `pointer` and the offsets from it are only read, or cast to the generic address space.
bool isOnlyReadOrCast(const Value &pointer) {
  return all_of(pointer.uses(), [](const Use &use) {
    const User *user = use.getUser();
    if (auto *cast = dyn_cast<AddrSpaceCastOperator>(user))
      return cast->getDestAddressSpace() == 0;
    if (isa<GEPOperator>(user))
      return user->getType()->isPointerTy() && isOnlyReadOrCast(*user);
    if (auto *copy = dyn_cast<MemCpyInst>(user))
      return &use == &copy->getRawSourceUse();
    return isa<LoadInst>(user);
  });
}

// Makes the users of `old`, for which `isOnlyReadOrCast` holds, use `moved`.
void replacePointer(Value &old, Value &moved) {
  for (User *user : SmallVector<User *>(old.users())) {
    if (auto *expression = dyn_cast<ConstantExpr>(user)) {
      auto *base = cast<Constant>(&moved);
      if (auto *offset = dyn_cast<GEPOperator>(expression)) {
        SmallVector<Value *> indices(offset->indices());
        replacePointer(*expression, *ConstantExpr::getGetElementPtr(offset->getSourceElementType(), base, indices));
      } else {
        expression->replaceAllUsesWith(ConstantExpr::getAddrSpaceCast(base, expression->getType()));
      }
      continue;
    }

    auto *instruction = cast<Instruction>(user);
    IRBuilder<> builder(instruction);
    if (auto *offset = dyn_cast<GetElementPtrInst>(instruction)) {
      SmallVector<Value *> indices(offset->indices());
      replacePointer(*offset,
                     *builder.CreateGEP(offset->getSourceElementType(), &moved, indices, "", offset->getNoWrapFlags()));
      offset->eraseFromParent();
    } else if (auto *copy = dyn_cast<MemCpyInst>(instruction)) {
      builder.CreateMemCpy(copy->getRawDest(), copy->getDestAlign(), &moved, copy->getSourceAlign(), copy->getLength(),
                           copy->isVolatile());
      copy->eraseFromParent();
    } else {
      instruction->setOperand(0, &moved);
    }
  }
}

} // namespace

extern "C" {

bool OfflinkCanMoveVariable(LLVMValueRef variable) { return isOnlyReadOrCast(*unwrap(variable)); }

// Replaces `variable`, for which `OfflinkCanMoveVariable` holds, with an equal constant in `addressSpace`.
void OfflinkMoveVariable(LLVMValueRef variable, unsigned addressSpace) {
  GlobalVariable &old = *unwrap<GlobalVariable>(variable);
  auto *moved = new GlobalVariable(*old.getParent(), old.getValueType(), /*isConstant=*/true, old.getLinkage(),
                                   old.hasInitializer() ? old.getInitializer() : nullptr, "", &old,
                                   old.getThreadLocalMode(), addressSpace);
  moved->copyAttributesFrom(&old);
  moved->setComdat(old.getComdat());
  moved->copyMetadata(&old, 0);
  moved->takeName(&old);
  replacePointer(old, *moved);
  old.removeDeadConstantUsers();
  old.eraseFromParent();
}

// Returns whether an instruction of `module` casts a pointer into `addressSpace`.
bool OfflinkCastsInto(LLVMModuleRef module, unsigned addressSpace) {
  for (Function &function : *unwrap(module))
    for (Instruction &instruction : instructions(function))
      if (auto *cast = dyn_cast<AddrSpaceCastInst>(&instruction); cast && cast->getDestAddressSpace() == addressSpace)
        return true;
  return false;
}
}
