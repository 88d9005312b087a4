// What the C API cannot say of a variable: how the source declared it, and whether code generation reads its value.

#include "shim.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

// The size of a variable, and its name and location in the source. `shim.rs` declares the same layout.
struct RawVariable {
  uint64_t bytes;
  Text name, file, directory;
  unsigned line, column;
};

namespace {

// Returns the source variable of an `alloca`, from its `#dbg_declare` or `#dbg_assign`, or null.
const DIVariable *findDebugVariable(AllocaInst &allocaInst) {
  for (const DbgVariableRecord *record : findDVRDeclares(&allocaInst))
    return record->getVariable();
  for (const DbgVariableRecord *record : at::getDVRAssignmentMarkers(&allocaInst))
    return record->getVariable();
  return nullptr;
}

const DIVariable *findDebugVariable(const GlobalVariable &global) {
  SmallVector<DIGlobalVariableExpression *> expressions;
  global.getDebugInfo(expressions);
  return expressions.empty() ? nullptr : expressions.front()->getVariable();
}

// Returns the location of the `llvm.lifetime.start` of an `alloca`, or null. With only line tables, the debug
// information describes no variables, but that call still has the source location of the variable's declaration.
const DILocation *findLifetimeStart(const AllocaInst &allocaInst) {
  for (const User *user : allocaInst.users())
    if (auto *marker = dyn_cast<IntrinsicInst>(user); marker && marker->getIntrinsicID() == Intrinsic::lifetime_start)
      return marker->getDebugLoc().get();
  return nullptr;
}

} // namespace

// Describes a global variable or an `alloca` in `out`. The strings belong to the value's context, and what is not known
// is empty or zero.
extern "C" void OfflinkDescribeVariable(LLVMValueRef handle, RawVariable *out) {
  *out = {};
  const DIVariable *variable = nullptr;
  if (auto *allocaInst = dyn_cast<AllocaInst>(unwrap(handle))) {
    if (std::optional<TypeSize> size = allocaInst->getAllocationSize(allocaInst->getModule()->getDataLayout()))
      out->bytes = size->getKnownMinValue();
    variable = findDebugVariable(*allocaInst);
    if (const DILocation *location = findLifetimeStart(*allocaInst)) {
      out->file = location->getFilename();
      out->directory = location->getDirectory();
      out->line = location->getLine();
      out->column = location->getColumn();
    }
  } else if (auto *global = dyn_cast<GlobalVariable>(unwrap(handle)); global && global->getValueType()->isSized()) {
    out->bytes = global->getParent()->getDataLayout().getTypeAllocSize(global->getValueType()).getKnownMinValue();
    variable = findDebugVariable(*global);
  }

  if (variable) {
    out->name = variable->getName();
    out->file = variable->getFilename();
    out->directory = variable->getDirectory();
    out->line = variable->getLine();
    // A `DIVariable` has no column.
    out->column = 0;
  }
}

// Returns whether a variable is a constant without pointers, from which a `memcpy` or a `byval` argument copies.
// Instruction selection turns such a copy into stores of the constant's bytes, if the module has the initializer.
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
