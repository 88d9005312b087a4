// What the C API cannot say of a variable: how the source declared it, and whether code generation reads its value.

#include "shim.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

struct Declaration {
  uint64_t bytes;
  Text name, file, directory;
  unsigned line, column;
};

namespace {

const DIVariable *variableOf(AllocaInst &slot) {
  for (const DbgVariableRecord *record : findDVRDeclares(&slot))
    return record->getVariable();
  for (const DbgVariableRecord *record : at::getDVRAssignmentMarkers(&slot))
    return record->getVariable();
  return nullptr;
}

const DIVariable *variableOf(const GlobalVariable &global) {
  SmallVector<DIGlobalVariableExpression *> expressions;
  global.getDebugInfo(expressions);
  return expressions.empty() ? nullptr : expressions.front()->getVariable();
}

// Line tables have no variables. But the start of a slot's life has the place of its declaration.
const DILocation *startOfLife(const AllocaInst &slot) {
  for (const User *user : slot.users())
    if (auto *marker = dyn_cast<IntrinsicInst>(user); marker && marker->getIntrinsicID() == Intrinsic::lifetime_start)
      return marker->getDebugLoc().get();
  return nullptr;
}

} // namespace

// For a global variable or an `alloca`. The texts belong to its context, and what is not known is empty or zero.
extern "C" void OfflinkDeclarationOf(LLVMValueRef handle, Declaration *out) {
  const DIVariable *variable = nullptr;
  *out = {};
  if (auto *slot = dyn_cast<AllocaInst>(unwrap(handle))) {
    std::optional<TypeSize> size = slot->getAllocationSize(slot->getModule()->getDataLayout());
    out->bytes = size ? size->getKnownMinValue() : 0;
    variable = variableOf(*slot);
    if (const DILocation *use = startOfLife(*slot))
      *out = {out->bytes, Text(), use->getFilename(), use->getDirectory(), use->getLine(), use->getColumn()};
  } else if (auto *global = dyn_cast<GlobalVariable>(unwrap(handle)); global && global->getValueType()->isSized()) {
    out->bytes = global->getParent()->getDataLayout().getTypeAllocSize(global->getValueType()).getKnownMinValue();
    variable = variableOf(*global);
  }
  if (variable)
    *out = {out->bytes, variable->getName(), variable->getFilename(), variable->getDirectory(), variable->getLine(), 0};
}

// Whether `variable` is a constant without pointers, from which a `memcpy` or a `byval` argument copies. Instruction
// selection turns such a copy into stores of the constant's bytes, if it sees those.
extern "C" bool OfflinkIsCopiedConstant(LLVMValueRef handle) {
  auto *variable = unwrap<GlobalVariable>(handle);
  if (!variable->isConstant() || !variable->hasDefinitiveInitializer() || variable->getInitializer()->needsRelocation())
    return false;
  SmallVector<Value *> pointers{variable};
  while (!pointers.empty())
    for (Use &use : pointers.pop_back_val()->uses()) {
      if (isa<ConstantExpr>(use.getUser()))
        pointers.push_back(use.getUser());
      auto *call = dyn_cast<CallBase>(use.getUser());
      if (call && call->isArgOperand(&use) && (isa<MemTransferInst>(call) || call->isByValArgument(use.getOperandNo())))
        return true;
    }
  return false;
}
