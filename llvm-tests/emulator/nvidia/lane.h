// One thread's view of the instruction that it runs: checked access to the operands.
//
// A register beyond the kernel's count, or an access outside its stack or shared memory, stops the run. That shows a
// budget that does not cover a callee.
#pragma once

#include "nvidia/warp.h"

struct Lane {
  Warp &warp;
  Thread &thread;
  const Instruction &instruction;
  const std::vector<Operand> &operands;
  unsigned number;

  Lane(Warp &warp, const Instruction &instruction, unsigned number)
      : warp(warp), thread(warp.threads[number]), instruction(instruction), operands(instruction.operands),
        number(number) {}

  [[noreturn]] void fault(const std::string &why) const { stop(why + " at " + instruction.text); }
  bool has(std::string_view modifier) const { return instruction.has(modifier); }
  bool is_predicate(unsigned place) const { return operands[place].kind == Operand::PREDICATE; }

  u8 &predicates(const Operand &operand) const {
    return operand.is_uniform ? warp.uniform_predicates : thread.predicates;
  }
  bool test(const Operand &operand) const {
    return (operand.index == TRUE_PREDICATE || bit(predicates(operand), operand.index)) != operand.inverted;
  }

  // These take the operand's place in the instruction.
  bool predicate(unsigned place) const { return test(operands[place]); }
  void set_predicate(unsigned place, bool value) const;

  // Word `word` of the operand, whatever its sign says.
  u32 bits(unsigned place, unsigned word = 0) const;
  u64 wide_bits(unsigned place) const { return join(bits(place), bits(place, 1)); }
  void set(unsigned place, u32 value, unsigned word = 0) const;
  void set_wide(unsigned place, u64 value) const;

  // With `-` or `~` applied.
  u32 integer(unsigned place) const;
  // Widened as the instruction's type says.
  i64 typed(unsigned place) const { return extend(integer(place), 32, !has("U32")); }

  u64 address(unsigned place) const;
  const u8 *constant(unsigned place, unsigned size) const;
  // The bytes at a generic address.
  u8 *memory(u64 address, unsigned size) const;

private:
  u32 *find_register(unsigned index, unsigned word, bool is_uniform) const;
  u32 read_register(unsigned index, unsigned word, bool is_uniform) const;
};

// Makes an opcode's function from one that does the work of a single thread.
template <void (*Function)(const Lane &)> void per_lane(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  for (unsigned lane : Lanes{lanes})
    Function(Lane(warp, instruction, lane));
}

// The bytes at a generic address, or null if the thread has no such memory.
u8 *resolve_address(Block &block, Thread &thread, u64 address, unsigned size);
