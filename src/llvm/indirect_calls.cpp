// Says which functions a call through a pointer may reach.

#include "indirect_calls.h"

using namespace llvm;

bool isAddressTaken(const Function &function) {
  return function.hasAddressTaken(/*PutOffender=*/nullptr, /*IgnoreCallbackUses=*/false, /*IgnoreAssumeLikeCalls=*/true,
                                  /*IgnoreLLVMUsed=*/true);
}

uint64_t signatureOf(const FunctionType &type, const Module &module) {
  uint64_t signature = type.getNumParams();
  for (Type *parameter : type.params())
    signature = signature * 8191 + (parameter->isSized() ? module.getDataLayout().getTypeSizeInBits(parameter).getKnownMinValue() : 0);
  return signature;
}
