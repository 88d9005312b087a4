// Says which functions an indirect call may reach. `indirect_calls.h` describes both functions.

#include "indirect_calls.h"

using namespace llvm;

bool isAddressTaken(const Function &function) {
  return function.hasAddressTaken(/*PutOffender=*/nullptr, /*IgnoreCallbackUses=*/false, /*IgnoreAssumeLikeCalls=*/true,
                                  /*IgnoreLLVMUsed=*/true);
}

uint64_t signatureOf(const FunctionType &type, const Module &module) {
  // The signature is a polynomial hash of the number of parameters and of their sizes in bits.
  constexpr uint64_t hashMultiplier = 8191;
  uint64_t signature = type.getNumParams();
  for (Type *parameter : type.params()) {
    uint64_t bits = 0;
    if (parameter->isSized())
      bits = module.getDataLayout().getTypeSizeInBits(parameter).getKnownMinValue();
    signature = signature * hashMultiplier + bits;
  }
  return signature;
}
