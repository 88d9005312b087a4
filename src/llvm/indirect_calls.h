// Says which functions an indirect call may reach.

#pragma once

#include "llvm/IR/Module.h"

// Returns whether the address of `function` escapes. A mention in `llvm.used` or in an assumption does not count.
bool isAddressTaken(const llvm::Function &function);

// Returns a hash of the sizes of the parameters. A call through a pointer is expected to reach only the functions whose
// hash equals that of the call. Comparing the types themselves would be too strict: OpenMP's runtime passes pointer
// arguments to functions whose parameters are integers.
uint64_t signatureOf(const llvm::FunctionType &type, const llvm::Module &module);
