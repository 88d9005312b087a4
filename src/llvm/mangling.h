// Questions about names in the Itanium C++ ABI's mangling, which LLVM's own parser answers.

#pragma once

#include "llvm/ADT/StringRef.h"

// Returns whether `mangled` is valid and involves no lambda, unnamed type or entity that is local to a function. Two
// different types that involve such an entity may have the same name in the source.
bool hasOnlyGlobalNames(llvm::StringRef mangled);
