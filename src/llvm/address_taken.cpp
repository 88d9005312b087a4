// Lets a piece show which of its functions have their address taken in other pieces.

#include "shim.h"

#include "llvm/IR/Constants.h"

using namespace llvm;

namespace {

constexpr StringLiteral addressTakenAttribute = "offlink-address-taken";
constexpr unsigned globalAddressSpace = 1;

bool hasAddressTaken(const Function &function) { return function.hasAddressTaken(nullptr, false, true, /*IgnoreLLVMUsed=*/true); }

} // namespace

extern "C" {

void OfflinkMarkAddressTaken(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    if (!function.isDeclaration() && hasAddressTaken(function))
      function.addFnAttr(addressTakenAttribute);
}

void OfflinkRetakeAddresses(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SmallVector<Constant *> functions;
  for (Function &function : module)
    if (!function.isDeclaration() && function.hasFnAttribute(addressTakenAttribute) && !hasAddressTaken(function))
      functions.push_back(&function);
  if (functions.empty())
    return;
  Constant *table = ConstantArray::get(ArrayType::get(functions.front()->getType(), functions.size()), functions);
  new GlobalVariable(module, table->getType(), /*isConstant=*/false, GlobalValue::InternalLinkage, table,
                     "__offlink_address_taken", nullptr, GlobalValue::NotThreadLocal, globalAddressSpace);
}
}
