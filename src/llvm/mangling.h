// Questions about names in the Itanium C++ ABI's mangling, which LLVM's own parser answers.

#pragma once

#include "llvm/ADT/StringRef.h"
#include "llvm/Demangle/ItaniumDemangle.h"
#include "llvm/Support/Allocator.h"

// The length in bytes of the longest name that is parsed. The parser is recursive, so a longer name from a damaged
// input could overflow the stack.
constexpr size_t maxMangledLength = 16 << 10;

// The allocator that `AbstractManglingParser` needs for its syntax tree. LLVM's own allocator is not in a header.
class NodeAllocator {
  llvm::BumpPtrAllocator memory;

public:
  void reset() { memory.Reset(); }

  template <class T, class... Arguments> T *makeNode(Arguments &&...arguments) {
    return new (memory.Allocate<T>()) T(std::forward<Arguments>(arguments)...);
  }

  void *allocateNodeArray(size_t count) { return memory.Allocate<llvm::itanium_demangle::Node *>(count); }
};

// Returns whether `mangled` is valid and involves no lambda, unnamed type or entity that is local to a function. Two
// different types that involve such an entity may have the same name in the source.
bool hasOnlyGlobalNames(llvm::StringRef mangled);
