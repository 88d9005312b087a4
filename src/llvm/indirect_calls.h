// Direct calls that stand for calls through pointers while LDS is lowered. `indirect_calls.cpp` says why.

#pragma once

#include "llvm/IR/Function.h"

// Returns the stub through which the added calls go, or null if the module needs none.
llvm::Function *addCallsBehindPointers(llvm::Module &module);

void removeCallsBehindPointers(llvm::Function &stub);
