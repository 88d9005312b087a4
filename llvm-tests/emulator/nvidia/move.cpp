// Moves between registers, predicates and special registers.
#include "nvidia/lane.h"

namespace {

void move(const Lane &lane) { lane.set(0, lane.bits(1)); }
void select_source(const Lane &lane) { lane.set(0, lane.bits(lane.predicate(3) ? 1 : 2)); }

// `P2R to, PR, rest, mask` puts some predicates in one byte.
void pack_predicates(const Lane &lane) {
  unsigned first = 8 * (lane.has("B1") + 2 * lane.has("B2") + 3 * lane.has("B3"));
  u32 mask = u32(u8(lane.bits(3))) << first;
  lane.set(0, (lane.bits(2) & ~mask) | (u32(lane.predicates(lane.operands[1])) << first & mask));
}

// `R2P PR, from, mask`.
void unpack_predicates(const Lane &lane) {
  u8 mask = lane.operands.size() > 2 ? lane.bits(2) : ~0;
  u8 &predicates = lane.predicates(lane.operands[0]);
  predicates = (predicates & ~mask) | (lane.bits(1) & mask);
}

u64 special_register(const Lane &lane) {
  const Block &block = lane.warp.block;
  const std::pair<std::string_view, u64> registers[] = {
      {"SRZ", 0},
      {"SR_TID.X", lane.thread.id.x},
      {"SR_TID.Y", lane.thread.id.y},
      {"SR_TID.Z", lane.thread.id.z},
      {"SR_CTAID.X", block.id.x},
      {"SR_CTAID.Y", block.id.y},
      {"SR_CTAID.Z", block.id.z},
      {"SR_LANEID", lane.number},
      {"SR_EQMASK", 1u << lane.number},
      {"SR_LTMASK", low_mask(lane.number)},
      {"SR_LEMASK", low_mask(lane.number + 1)},
      {"SR_GTMASK", ~low_mask(lane.number + 1)},
      {"SR_GEMASK", ~low_mask(lane.number)},
      {"SR_CLOCKLO", block.executed},
      // The lowest address of the stack, against which debug code checks each frame.
      {"SR_LMEMHIOFF", 0},
  };
  for (auto [name, value] : registers)
    if (name == lane.operands[1].name)
      return value;
  lane.fault("unknown special register");
}

void read_special(const Lane &lane) { lane.set(0, special_register(lane)); }

void read_wide_special(const Lane &lane) {
  if (lane.has("32"))
    read_special(lane);
  else
    lane.set_wide(0, special_register(lane));
}

constexpr Opcode MOVES[] = {
    {"MOV", "", per_lane<move>},
    {"R2UR", "", per_lane<move>},
    {"SEL", "", per_lane<select_source>},
    {"P2R", "B1 B2 B3", per_lane<pack_predicates>},
    {"P2UR", "B1 B2 B3", per_lane<pack_predicates>},
    {"R2P", "", per_lane<unpack_predicates>},
    {"R2UP", "", per_lane<unpack_predicates>},
    {"S2R", "", per_lane<read_special>},
    {"S2UR", "", per_lane<read_special>},
    {"CS2R", "32", per_lane<read_wide_special>},
};

} // namespace

std::span<const Opcode> move_opcodes() { return MOVES; }
