// What a call through a pointer may reach. `indirect_calls.cpp` says why LDS lowering needs to be told.

#pragma once

#include "llvm/IR/Module.h"

// A hash of the sizes of the parameters. A call through a pointer is expected to reach only functions with its own
// signature. The types themselves would be too strict: OpenMP's runtime passes pointers to functions that take integers.
uint64_t signatureOf(const llvm::FunctionType &type, const llvm::Module &module);

// Returns the stubs through which the added calls go.
std::vector<llvm::Function *> addCallsBehindPointers(llvm::Module &module);

void removeCallsBehindPointers(llvm::Function &stub);
