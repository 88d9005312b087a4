// The machine code of a module.
#pragma once

#include "nvidia/instruction.h"
#include <memory>
#include <span>
#include <unordered_map>

constexpr unsigned ARCHITECTURE = 80;
constexpr unsigned INSTRUCTION_SIZE = 16;

// nvdisasm is not started before the first instruction is needed, and a line is parsed only if it is reached.
class Code {
public:
  Code();

  // Returns the address of the first byte.
  u64 append(std::span<const u8> section);

  // Relocates the instruction at `address`.
  void set_immediate(u64 address, u64 value) { immediates[address] = value; }

  const Instruction &at(u64 address);

  // A relative branch is listed with its target's offset from here.
  const u64 base;

private:
  void disassemble();

  std::vector<u8> bytes;
  std::unordered_map<u64, u64> immediates;
  std::vector<std::string> lines;
  std::vector<std::unique_ptr<Instruction>> decoded;
};
