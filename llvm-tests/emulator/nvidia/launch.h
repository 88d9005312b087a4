// Runs a kernel.
#pragma once

#include "nvidia/module.h"

struct Dim3 {
  u32 x, y, z;

  u32 count() const { return x * y * z; }
  // The coordinates of element `index`.
  Dim3 at(u32 index) const { return {index % x, index / x % y, index / x / y}; }
};

struct LaunchShape {
  Dim3 grid;
  Dim3 block;
  size_t dynamic_shared_size;
};

// The stack of a kernel that has no bound of its own. A program may set it.
constexpr size_t DEFAULT_STACK_LIMIT = 1024;
inline size_t stack_limit = DEFAULT_STACK_LIMIT;

// Takes a pointer to each argument, and returns when the kernel has ended.
void launch(const Kernel &kernel, const LaunchShape &shape, void *const *arguments);
