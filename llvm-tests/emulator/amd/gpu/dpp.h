// Data-parallel primitives: a vector instruction takes its first source from another lane.
#pragma once

#include "common/bits.h"
#include <string_view>

struct Instruction;
struct Wave;

// A row is 16 lanes, and a bank is 4 lanes of a row.
struct Dpp {
  // Gives the lane that `lane` reads. Any number outside the wave means that there is none.
  using Control = int (*)(int lane, int argument);

  // Null if the instruction does not use DPP.
  Control control = nullptr;
  int argument = 0;
  unsigned row_mask = 0;
  unsigned bank_mask = 0;
  // Whether a lane that has no active lane to read gets 0. Otherwise it keeps its destination.
  bool bound_ctrl = false;
  // The place of the first source among the operands.
  unsigned operand = 0;
};

// Returns null if no control has that name.
Dpp::Control find_dpp_control(std::string_view name);

void run_with_dpp(Wave &wave, const Instruction &instruction);
