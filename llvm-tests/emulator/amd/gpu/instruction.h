// A decoded gfx90a instruction, and the table that gives each mnemonic its meaning.
#pragma once

#include "amd/gpu/dpp.h"
#include "common/bits.h"
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

struct Instruction;
struct Wave;

using Action = std::function<void(Wave &, const Instruction &)>;

// Scalar registers with names, by their numbers in the encoding.
enum SpecialRegister : unsigned { FLAT_SCRATCH = 102, VCC = 106, M0 = 124, EXEC = 126, SCALAR_REGISTERS = 128 };

// The part of a register that an instruction reads or writes, under SDWA or `op_sel`.
struct Part {
  unsigned first = 0;
  unsigned width = 32;
};

struct Operand {
  enum Kind { OFF, SGPR, VGPR, AGPR, SCC, INTEGER, LITERAL, REAL };

  Kind kind = OFF;
  unsigned index = 0;
  unsigned words = 1;
  // A constant's bits. Those of a REAL are a double's.
  u64 value = 0;
  Part part;
  bool negated = false;
  bool absolute = false;
  bool sign_extended = false;
  bool moved_by_dpp = false;
};

struct Instruction {
  enum Unused { PAD, SIGN_EXTEND, PRESERVE };

  std::string text;
  unsigned size = 0;
  const Action *action = nullptr;
  std::vector<Operand> operands;

  // The low 16 bits of the encoding, for the operands whose text is a formula: a swizzle, a message or `hwreg(...)`.
  u16 immediate = 0;
  i64 offset = 0;
  i64 pair_offsets[2] = {};
  // On an atomic operation, this asks for the old value.
  bool glc = false;
  bool clamp = false;
  // The factor of `mul:N` or `div:N`.
  float scale = 1;
  // Which half of each source goes to the low half of a packed result, and which to the high: a bit for each source.
  unsigned op_sel = 0;
  unsigned op_sel_hi = ~0u;
  // Which sources are negated for each half.
  unsigned neg_lo = 0;
  unsigned neg_hi = 0;
  // What happens to the bits outside the destination's part.
  Unused unused = PAD;
  // Of s_set_gpr_idx_on: a bit for each place in later instructions whose VGPR it moves.
  unsigned indexed_operands = 0;
  Dpp dpp;
  // How a matrix instruction shares its sources between blocks and lanes.
  unsigned cbsz = 0;
  unsigned abid = 0;
  unsigned blgp = 0;
};

// Stops the run if the instruction at `address` is not known.
Instruction decode(u64 address);

struct InstructionSet {
  struct Row {
    const char *mnemonic;
    Action action;
  };

  // Mnemonics lack the suffix that names the encoding.
  std::unordered_map<std::string, Action> actions;

  void add(const std::string &mnemonic, const Action &action);
  void add(std::initializer_list<Row> rows);
};

void add_comparisons(InstructionSet &set);
void add_control(InstructionSet &set);
void add_cross_lane(InstructionSet &set);
void add_hardware_state(InstructionSet &set);
void add_matrix(InstructionSet &set);
void add_memory(InstructionSet &set);
void add_packed(InstructionSet &set);
void add_scalar(InstructionSet &set);
void add_transcendental(InstructionSet &set);
void add_vector_float(InstructionSet &set);
void add_vector_integer(InstructionSet &set);
