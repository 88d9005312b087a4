// What the C++ files share. Together they are the *shim*: `extern "C"` functions for what LLVM's C API lacks. The Rust
// callers decide when to use them. Rust declares each function in `shim.rs`, or in the one file that calls it.
//
// A `void *` parameter called `out` or `message` is a Rust `Buffer`, which `append` writes to.

#pragma once

#include "versions.h"

#include "llvm-c/Core.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/IR/Module.h"
#include "llvm/Pass.h"
#include "llvm/Support/Error.h"

// Borrowed bytes, as they cross between Rust and C++: a `StringRef` with a known layout.
struct Text {
  const char *data;
  size_t length;
  Text(llvm::StringRef text = "") : data(text.data()), length(text.size()) {}
  llvm::StringRef ref() const { return {data, length}; }
};

// Appends bytes to a Rust `Buffer`. Defined in `shim.rs`.
extern "C" void OfflinkAppend(void *buffer, const char *data, size_t length);

inline void append(void *buffer, llvm::StringRef text) { OfflinkAppend(buffer, text.data(), text.size()); }

// Consumes `error`, and returns whether it is success. Appends the text of a failure to `message`.
inline bool succeeded(llvm::Error error, void *message) {
  if (!error)
    return true;
  append(message, toString(std::move(error)));
  return false;
}
