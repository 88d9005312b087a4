// A decoded sm_80 instruction, and the tables that give each opcode its meaning.
//
// SASS has no public specification. The meanings are inferred from what ptxas makes of known programs, so trust a
// result only beside that of the peer's link.
#pragma once

#include "common/bits.h"
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <vector>

struct Instruction;
struct Warp;

using LaneMask = u32;

// These read as zero or as true, and ignore what is written to them.
constexpr unsigned ZERO_REGISTER = 255;
constexpr unsigned TRUE_PREDICATE = 7;

struct Operand {
  enum Kind { REGISTER, PREDICATE, ALL_PREDICATES, BARRIER, SPECIAL, IMMEDIATE, REAL, CONSTANT, MEMORY };

  Kind kind = PREDICATE;
  // A uniform register or predicate belongs to the warp.
  bool is_uniform = false;
  unsigned index = TRUE_PREDICATE;
  // An immediate's bits, or the offset in an address.
  u64 value = 0;
  bool negated = false;
  bool inverted = false;
  bool absolute = false;
  // Of the byte or half that `.B1` or `.H1` picks.
  unsigned first_bit = 0;
  // The halves of the operand that go to the low and the high half of an operation on pairs, as in `.H1_H1`.
  std::array<unsigned, 2> halves = {0, 1};
  // Of a special register.
  std::string name;

  // An address is register `index` times `scale`, plus uniform register `uniform_base`, plus `value`.
  unsigned bank = 0;
  unsigned scale = 1;
  unsigned uniform_base = ZERO_REGISTER;
  bool has_narrow_index = false;

  // Applies `|...|` and `-` to a real number.
  template <class T> T with_signs(T number) const {
    number = absolute ? std::fabs(number) : number;
    return negated ? -number : number;
  }
};

struct Opcode {
  enum Flow { STRAIGHT, MAY_DIVERGE };

  // A uniform instruction is found under its name without the U.
  std::string_view name;
  // Those that it takes, with spaces between. Any other stops the run.
  std::string_view modifiers;
  void (*execute)(Warp &, const Instruction &, LaneMask);
  Flow flow = STRAIGHT;
};

struct Instruction {
  std::string text;
  const Opcode *opcode = nullptr;
  bool is_uniform = false;
  std::vector<std::string> modifiers;
  Operand guard;
  std::vector<Operand> operands;

  bool has(std::string_view modifier) const;
  void set_immediate(u64 value);
};

// Stops the run if the instruction is not known.
Instruction parse(const std::string &text, const u8 *encoding);

std::span<const Opcode> collective_opcodes();
std::span<const Opcode> control_opcodes();
std::span<const Opcode> half_opcodes();
std::span<const Opcode> integer_opcodes();
std::span<const Opcode> memory_opcodes();
std::span<const Opcode> move_opcodes();
std::span<const Opcode> real_opcodes();
