// Instructions by which lanes see one another.
#include "amd/gpu/wave.h"

namespace {

void read_first_lane(Wave &wave, const Instruction &instruction) {
  unsigned lane = *wave.active() % WAVE_SIZE;
  wave.write(instruction.operands[0], wave.read<u32>(instruction.operands[1], lane));
}

unsigned named_lane(Wave &wave, const Instruction &instruction) {
  return wave.read<u32>(instruction.operands[2]) % WAVE_SIZE;
}

void read_lane(Wave &wave, const Instruction &instruction) {
  wave.write(instruction.operands[0], wave.read<u32>(instruction.operands[1], named_lane(wave, instruction)));
}

void write_lane(Wave &wave, const Instruction &instruction) {
  wave.write(instruction.operands[0], wave.read<u32>(instruction.operands[1]), named_lane(wave, instruction));
}

// Counts the lanes below each that are in one half of a mask.
Action count_lanes_below(unsigned first_lane) {
  return [first_lane](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    for (unsigned lane : wave.active()) {
      u32 below = wave.read<u32>(operands[1], lane) & low_mask(lane) >> first_lane;
      wave.write(operands[0], std::popcount(below) + wave.read<u32>(operands[2], lane), lane);
    }
  };
}

void permute_backwards(Wave &wave, const Instruction &instruction) {
  const auto &operands = instruction.operands;
  Wave::VectorRegister offered{};
  for (unsigned lane : wave.active())
    offered[lane] = wave.read<u32>(operands[2], lane);
  for (unsigned lane : wave.active()) {
    u32 address = wave.read<u32>(operands[1], lane) + instruction.offset;
    wave.write(operands[0], offered[address / sizeof(u32) % WAVE_SIZE], lane);
  }
}

} // namespace

void add_cross_lane(InstructionSet &set) {
  set.add({
      {"v_readfirstlane_b32", read_first_lane},
      {"v_readlane_b32", read_lane},
      {"v_writelane_b32", write_lane},
      {"v_mbcnt_lo_u32_b32", count_lanes_below(0)},
      {"v_mbcnt_hi_u32_b32", count_lanes_below(32)},
      {"ds_bpermute_b32", permute_backwards},
  });
}
