// Makes the order of the variables in PTX the same in each run.
//
// PTX must define a variable before an initializer names it. So before the backend prints a variable, it prints the
// variables that the initializer names and that are not printed yet. The backend takes those variables from a hash set
// of pointers, in an order that depends on their addresses in memory. If the module already has each variable after its
// dependencies, the dependencies are always printed already, and the order of the set does not matter.

#include "../../shim.h"

#include "llvm/IR/Constants.h"

using namespace llvm;

namespace {

// Appends to `order` the variables that `constant` leads to, each after those that its initializer names.
void orderAfterDependencies(Constant *constant, SmallPtrSetImpl<Constant *> &seen,
                            SmallVectorImpl<GlobalVariable *> &order) {
  auto *variable = dyn_cast<GlobalVariable>(constant);
  if (isa<Function>(constant) || !seen.insert(constant).second)
    return;
  for (Value *operand : constant->operands())
    if (auto *inner = dyn_cast<Constant>(operand))
      orderAfterDependencies(inner, seen, order);
  if (variable)
    order.push_back(variable);
}

} // namespace

// Moves each variable after those that its initializer names.
extern "C" void OfflinkOrderVariables(LLVMModuleRef module) {
  SmallPtrSet<Constant *, 32> seen;
  SmallVector<GlobalVariable *> order;
  for (GlobalVariable &variable : unwrap(module)->globals())
    orderAfterDependencies(&variable, seen, order);

  for (GlobalVariable *variable : order) {
    variable->removeFromParent();
    unwrap(module)->insertGlobalVariable(variable);
  }
}
