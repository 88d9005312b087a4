// Keeps functions address-taken when a module is cut into pieces: smaller modules that are compiled separately.
//
// ptxas, NVIDIA's assembler, notes whether the object that defines a function also takes the function's address. After
// the cut, the use that takes the address may be in another piece. So each address-taken function gets an attribute
// before the cut, and the piece that defines the function takes its address again.

#include "indirect_calls.h"
#include "shim.h"

#include "llvm/IR/Constants.h"

using namespace llvm;

namespace {

constexpr StringLiteral addressTakenAttribute = "offlink-address-taken";
// The address space of the GPU's global memory, where the array of addresses goes.
constexpr unsigned globalAddressSpace = 1;

} // namespace

extern "C" {

// Adds `addressTakenAttribute` to each defined function whose address is taken.
void OfflinkMarkAddressTaken(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    if (!function.isDeclaration() && isAddressTaken(function))
      function.addFnAttr(addressTakenAttribute);
}

// Adds an unused array of the functions that have `addressTakenAttribute`, but whose address this module does not take.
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
