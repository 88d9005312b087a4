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

// An inactive lane offers 0.
Wave::VectorRegister offered_values(Wave &wave, const Operand &operand) {
  Wave::VectorRegister offered{};
  for (unsigned lane : wave.active())
    offered[lane] = wave.read<u32>(operand, lane);
  return offered;
}

unsigned addressed_lane(Wave &wave, const Instruction &instruction, unsigned lane) {
  u32 address = wave.read<u32>(instruction.operands[1], lane) + instruction.offset;
  return address / sizeof(u32) % WAVE_SIZE;
}

void permute_backwards(Wave &wave, const Instruction &instruction) {
  Wave::VectorRegister offered = offered_values(wave, instruction.operands[2]);
  for (unsigned lane : wave.active())
    wave.write(instruction.operands[0], offered[addressed_lane(wave, instruction, lane)], lane);
}

// Of several lanes that send to one, the highest wins. A lane to which none sends gets 0.
void permute_forwards(Wave &wave, const Instruction &instruction) {
  Wave::VectorRegister received{};
  for (unsigned lane : wave.active())
    received[addressed_lane(wave, instruction, lane)] = wave.read<u32>(instruction.operands[2], lane);
  for (unsigned lane : wave.active())
    wave.write(instruction.operands[0], received[lane], lane);
}

// The pattern either permutes each four lanes, or has three masks that change a lane's number within its 32 lanes.
unsigned swizzled_lane(unsigned lane, u16 pattern) {
  if (bit(pattern, 15))
    return lane - lane % 4 + bit_field(pattern, lane % 4 * 2, 2);
  unsigned kept = bit_field(pattern, 0, 5) | 32;
  return ((lane & kept) | bit_field(pattern, 5, 5)) ^ bit_field(pattern, 10, 5);
}

void swizzle(Wave &wave, const Instruction &instruction) {
  // These patterns rotate, or shuffle for an FFT.
  constexpr u16 FIRST_UNKNOWN_PATTERN = 0xc000;
  if (instruction.immediate >= FIRST_UNKNOWN_PATTERN)
    wave.fault("unknown modifier");
  Wave::VectorRegister offered = offered_values(wave, instruction.operands[1]);
  for (unsigned lane : wave.active())
    wave.write(instruction.operands[0], offered[swizzled_lane(lane, instruction.immediate)], lane);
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
      {"ds_permute_b32", permute_forwards},
      {"ds_swizzle_b32", swizzle},
  });
}
