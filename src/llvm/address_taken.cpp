// Lets a piece show which of its functions have their address taken in other pieces.

#include "indirect_calls.h"
#include "shim.h"

#include "llvm/IR/Constants.h"

using namespace llvm;

namespace {

constexpr StringLiteral addressTakenAttribute = "offlink-address-taken";
constexpr unsigned globalAddressSpace = 1;

} // namespace

extern "C" {

void OfflinkMarkAddressTaken(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    if (!function.isDeclaration() && isAddressTaken(function))
      function.addFnAttr(addressTakenAttribute);
}

void OfflinkRetakeAddresses(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SmallVector<Constant *> functions;
  for (Function &function : module)
    if (!function.isDeclaration() && function.hasFnAttribute(addressTakenAttribute) && !isAddressTaken(function))
      functions.push_back(&function);
  if (functions.empty())
    return;
  Constant *table = ConstantArray::get(ArrayType::get(functions.front()->getType(), functions.size()), functions);
  new GlobalVariable(module, table->getType(), /*isConstant=*/false, GlobalValue::InternalLinkage, table,
                     "__offlink_address_taken", nullptr, GlobalValue::NotThreadLocal, globalAddressSpace);
}
}
