// Reads a file of LLVM options as LLVM's own parser does.

#include "shim.h"

#include "llvm/Support/CommandLine.h"

using namespace llvm;

// Gives the words that `@file` stands for, each ended by a NUL, or else the reason why not.
extern "C" bool OfflinkExpandOptionFile(const char *word, void *out) {
  BumpPtrAllocator allocator;
  SmallVector<const char *, 0> words{word};
  if (!succeeded(cl::ExpansionContext(allocator, cl::TokenizeGNUCommandLine).expandResponseFiles(words), out))
    return false;
  for (const char *expanded : words)
    append(out, std::string(expanded) + '\0');
  return true;
}
