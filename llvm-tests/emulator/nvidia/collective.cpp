// Instructions by which the threads of a warp see one another.
#include "nvidia/lane.h"
#include <algorithm>

namespace {

// One operand of each thread, read before any of them writes.
std::array<u32, WARP_SIZE> gather(Warp &warp, const Instruction &instruction, unsigned place) {
  std::array<u32, WARP_SIZE> values{};
  for (unsigned lane : Lanes{warp.live})
    values[lane] = Lane(warp, instruction, lane).bits(place);
  return values;
}

// `VOTE [ballot,] result, predicate`.
void vote(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  unsigned last = instruction.operands.size() - 1;
  LaneMask ballot = 0;
  for (unsigned lane : Lanes{lanes})
    ballot |= Lane(warp, instruction, lane).predicate(last) << lane;
  for (unsigned number : Lanes{lanes}) {
    Lane lane(warp, instruction, number);
    if (!lane.is_predicate(0))
      lane.set(0, ballot);
    lane.set_predicate(last - 1, lane.has("ALL") ? ballot == lanes : ballot != 0);
  }
}

void match(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto values = gather(warp, instruction, 1);
  for (unsigned lane : Lanes{lanes}) {
    LaneMask same = 0;
    for (unsigned other : Lanes{lanes})
      same |= (values[other] == values[lane]) << other;
    Lane(warp, instruction, lane).set(0, same);
  }
}

u32 combine(const Instruction &instruction, u32 a, u32 b) {
  bool is_less = instruction.has("S32") ? i32(a) < i32(b) : a < b;
  const std::pair<std::string_view, u32> results[] = {
      {"SUM", a + b}, {"OR", a | b}, {"XOR", a ^ b}, {"MIN", is_less ? a : b}, {"MAX", is_less ? b : a}};
  for (auto [name, result] : results)
    if (instruction.has(name))
      return result;
  return a & b;
}

void reduce(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto values = gather(warp, instruction, 1);
  unsigned first = *Lanes{lanes};
  u32 result = values[first];
  for (unsigned lane : Lanes{lanes & (lanes - 1)})
    result = combine(instruction, result, values[lane]);
  Lane(warp, instruction, first).set(0, result);
}

int shuffle_source(const Lane &lane, int segment) {
  int self = lane.number;
  int step = lane.bits(3) % WARP_SIZE;
  if (lane.has("IDX"))
    return (self & segment) | (step & ~segment);
  if (lane.has("BFLY"))
    return self ^ step;
  return lane.has("UP") ? self - step : self + step;
}

// `SHFL in range, to, value, step, segment and bound`, as PTX's shfl.sync.
void shuffle(Warp &warp, const Instruction &instruction, LaneMask lanes) {
  auto values = gather(warp, instruction, 2);
  for (unsigned number : Lanes{lanes}) {
    Lane lane(warp, instruction, number);
    int segment = bit_field(lane.bits(4), 8, 5);
    int bound = (number & segment) | (lane.bits(4) % WARP_SIZE & ~segment);
    int source = shuffle_source(lane, segment);
    bool in_range = lane.has("UP") ? source >= bound : source <= bound;
    lane.set_predicate(0, in_range);
    lane.set(1, values[in_range ? source : number]);
  }
}

constexpr Opcode COLLECTIVES[] = {
    {"VOTE", "ALL ANY", vote},
    {"VOTEU", "ALL ANY", vote},
    {"MATCH", "ANY", match},
    {"REDUX", "SUM OR XOR MIN MAX S32", reduce},
    {"SHFL", "IDX UP DOWN BFLY", shuffle},
};

} // namespace

std::span<const Opcode> collective_opcodes() { return COLLECTIVES; }
