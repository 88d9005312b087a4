// A cubin, loaded and relocated as NVIDIA's driver would.
#pragma once

#include "nvidia/code.h"
#include <map>
#include <span>

struct Module;

struct Kernel {
  struct Parameter {
    u32 offset;
    u32 size;
  };

  // The linker cannot bound the stack of a kernel that recurses.
  static constexpr u32 UNBOUNDED_STACK = ~0u;

  Module *module = nullptr;
  u64 entry = 0;
  u32 section = 0;
  u32 registers = 0;
  u32 stack_size = 0;
  u32 shared_size = 0;
  std::map<unsigned, Parameter> parameters;

  // The kernel's own constant bank of this number, or else the module's. It is empty if there is neither.
  std::span<u8> bank(unsigned number) const;
};

struct Module {
  Code code;
  std::map<std::string, Kernel> kernels;
  // A name that several variables have gives an empty span.
  std::map<std::string, std::span<u8>> variables;
  // By number, and by the section of the kernel that owns the bank, or 0.
  std::map<std::pair<unsigned, u32>, std::span<u8>> banks;
};

// Modules are never freed.
Module *load_cubin(const u8 *image);
Module *load_fat_binary(const u8 *image);

// Aligned as CUDA promises, and poisoned.
u8 *allocate_device_memory(size_t size);
