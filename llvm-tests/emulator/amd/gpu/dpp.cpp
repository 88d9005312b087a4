// Moves an instruction's first source between lanes, and then runs the instruction in the lanes that DPP enables.
#include "amd/gpu/dpp.h"
#include "amd/gpu/wave.h"

namespace {

constexpr int NO_LANE = -1;
constexpr int ROW = 16;
constexpr int BANK = 4;

int in_row_of(int lane, int place) { return place >= 0 && place < ROW ? lane - lane % ROW + place : NO_LANE; }

// A shift to the left moves values to lower lanes.
constexpr struct {
  std::string_view name;
  Dpp::Control control;
} DPP_CONTROLS[] = {
    {"quad_perm", [](int lane, int choices) { return lane - lane % 4 + int(bit_field(choices, lane % 4 * 2, 2)); }},
    {"row_shl", [](int lane, int count) { return in_row_of(lane, lane % ROW + count); }},
    {"row_shr", [](int lane, int count) { return in_row_of(lane, lane % ROW - count); }},
    {"row_ror", [](int lane, int count) { return in_row_of(lane, (lane + ROW - count) % ROW); }},
    {"wave_shl", [](int lane, int) { return lane + 1; }},
    {"wave_shr", [](int lane, int) { return lane - 1; }},
    {"wave_rol", [](int lane, int) { return int((lane + 1) % WAVE_SIZE); }},
    {"wave_ror", [](int lane, int) { return int((lane + WAVE_SIZE - 1) % WAVE_SIZE); }},
    {"row_mirror", [](int lane, int) { return lane ^ (ROW - 1); }},
    {"row_half_mirror", [](int lane, int) { return lane ^ (ROW / 2 - 1); }},
    // `last` is 15 or 31. Each group of `last + 1` lanes reads the last lane of the group before it.
    {"row_bcast", [](int lane, int last) { return (lane & ~last) - 1; }},
    {"row_newbcast", in_row_of},
};

} // namespace

Dpp::Control find_dpp_control(std::string_view name) {
  for (const auto &row : DPP_CONTROLS)
    if (row.name == name)
      return row.control;
  return nullptr;
}

void run_with_dpp(Wave &wave, const Instruction &instruction) {
  const Dpp &dpp = instruction.dpp;
  const Operand &source = instruction.operands[dpp.operand];
  u64 active = wave.pair(EXEC);
  u64 enabled = 0;
  for (unsigned lane : Lanes{active}) {
    unsigned from = dpp.control(lane, dpp.argument);
    bool has_source = from < WAVE_SIZE && bit(active, from);
    wave.moved_by_dpp[lane] = has_source ? wave.register_bits(source, from) : 0;
    if (bit(dpp.row_mask, lane / ROW) && bit(dpp.bank_mask, lane % ROW / BANK) && (has_source || dpp.bound_ctrl))
      enabled |= 1ull << lane;
  }
  wave.set_pair(EXEC, enabled);
  (*instruction.action)(wave, instruction);
  wave.set_pair(EXEC, active);
}
