// The state of one wave, and checked access to its registers and memory.
//
// Hardware lets a kernel stray beyond the registers, LDS and scratch that its descriptor asks for, and gives wrong
// answers only now and then. Here that stops the run, which shows a budget that does not cover a callee.
#pragma once

#include "amd/gpu/instruction.h"
#include "amd/gpu/real.h"
#include "common/machine.h"
#include <array>

constexpr unsigned WAVE_SIZE = 64;

// What a kernel's descriptor and its dispatch give each lane.
struct Budget {
  unsigned vgprs;
  unsigned agprs;
  u32 scratch;
};

// The instructions that a dispatch has reached. None outlives it, since other code may be loaded in their place.
struct Code {
  std::unordered_map<u64, Instruction> decoded;
  u64 executed = 0;
};

struct Wave {
  enum State { RUNNING, SLEEPING, AT_BARRIER, ENDED };
  using VectorRegister = std::array<u32, WAVE_SIZE>;

  State state = RUNNING;
  // While an instruction runs, this is the address of the next.
  u64 pc = 0;
  bool scc = false;
  // The places of the operands whose VGPR is moved by the low byte of M0. That is how an array in registers is indexed.
  unsigned indexed_operands = 0;
  std::array<u32, SCALAR_REGISTERS> sgprs;
  std::vector<VectorRegister> vgprs;
  // While an instruction with DPP runs, this is its first source in each lane.
  std::array<u64, WAVE_SIZE> moved_by_dpp;
  // The hardware register MODE.
  u32 mode = 0;
  unsigned place_in_workgroup = 0;
  // Sets one of the driver's events.
  void (*interrupt)(u32 event) = nullptr;

  Wave(const Budget &budget, std::vector<u8> &lds);

  // Runs until the wave waits or ends, or has had its turn.
  void run(Code &code);

  [[noreturn]] void fault(const std::string &why) const;

  u64 pair(unsigned index) const { return join(sgprs[index], sgprs[index + 1]); }
  void set_pair(unsigned index, u64 value);
  Lanes active() const { return {pair(EXEC)}; }

  // The register `word` places after the first of `operand`.
  u32 &word(const Operand &operand, unsigned lane, unsigned word = 0);
  // The register or pair, with no modifier applied.
  u64 register_bits(const Operand &operand, unsigned lane);

  // The type decides what a constant means, and where the sign is.
  template <class T> T read(const Operand &operand, unsigned lane = 0) {
    return from_bits<T>(read_bits(operand, lane, BITS<T>, IS_REAL<T>));
  }
  void write(const Operand &operand, u64 bits, unsigned lane = 0);

  // The bytes at a flat address.
  u8 *memory(u64 address, unsigned size, unsigned lane);

private:
  Instruction indexed(Instruction instruction) const;
  u64 read_bits(const Operand &operand, unsigned lane, unsigned width, bool is_real);

  std::vector<VectorRegister> agprs;
  std::vector<u8> &lds;
  u32 scratch_per_lane;
  // A lane's scratch is filled when it is first used. Most kernels of the tests have one lane and a large stack.
  std::array<std::vector<u8>, WAVE_SIZE> scratch;
  const Instruction *current = nullptr;
};
