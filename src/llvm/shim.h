// What the C++ files share. They hold what LLVM's C API lacks, and no policy; shim.rs declares the same functions.

#pragma once

#include "versions.h"

#include "llvm-c/Core.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Support/Error.h"

struct Text {
  const char *data;
  size_t length;
  Text(llvm::StringRef text = "") : data(text.data()), length(text.size()) {}
  llvm::StringRef ref() const { return {data, length}; }
};

// Appends to a Rust `Vec<u8>`.
extern "C" void OfflinkAppend(void *buffer, const char *data, size_t length);

inline void append(void *buffer, llvm::StringRef text) { OfflinkAppend(buffer, text.data(), text.size()); }

inline bool succeeded(llvm::Error error, void *message) {
  if (!error)
    return true;
  append(message, toString(std::move(error)));
  return false;
}
