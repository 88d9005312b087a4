// Comparisons. A scalar one sets SCC, and a vector one a mask.
#include "amd/gpu/wave.h"
#include "common/numbers.h"

namespace {

struct Condition {
  const char *name;
  unsigned relations;
};

// The scalar unit says `lg` where the vector unit says `ne`.
constexpr Condition INTEGER_CONDITIONS[] = {
    {"eq", EQUAL},        {"ne", LESS | GREATER}, {"lg", LESS | GREATER},  {"lt", LESS},
    {"le", LESS | EQUAL}, {"gt", GREATER},        {"ge", GREATER | EQUAL},
};

constexpr Condition REAL_CONDITIONS[] = {
    {"eq", EQUAL},    {"neq", ~EQUAL},   {"lg", LESS | GREATER},  {"nlg", ~(LESS | GREATER)},
    {"lt", LESS},     {"nlt", ~LESS},    {"le", LESS | EQUAL},    {"nle", ~(LESS | EQUAL)},
    {"gt", GREATER},  {"ngt", ~GREATER}, {"ge", GREATER | EQUAL}, {"nge", ~(GREATER | EQUAL)},
    {"u", UNORDERED}, {"o", ~UNORDERED},
};

// `Second` is narrower than `T` where the second operand is a 16-bit constant.
template <class T, class Second = T> Action compare_scalars(unsigned relations) {
  return [relations](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    wave.scc = relations & relation<T>(wave.read<T>(operands[0]), wave.read<Second>(operands[1]));
  };
}

// `v_cmpx` also leaves only the lanes of its result active.
void write_mask(Wave &wave, const Instruction &instruction, u64 mask) {
  wave.write(instruction.operands[0], mask);
  if (instruction.text.starts_with("v_cmpx"))
    wave.set_pair(EXEC, mask);
}

template <class T> Action compare_lanes(unsigned relations) {
  return [relations](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    u64 mask = 0;
    for (unsigned lane : wave.active())
      if (relations & relation(wave.read<T>(operands[1], lane), wave.read<T>(operands[2], lane)))
        mask |= 1ull << lane;
    write_mask(wave, instruction, mask);
  };
}

// The classes are the two kinds of NaN, and then those of numbers from minus to plus infinity.
template <class T> unsigned class_of(T value) {
  constexpr unsigned MINUS_ZERO = 5;
  constexpr int BY_MAGNITUDE[] = {FP_ZERO, FP_SUBNORMAL, FP_NORMAL, FP_INFINITE};
  constexpr unsigned MANTISSA_BITS = BITS<T> == 16 ? 10 : std::numeric_limits<T>::digits - 1;
  int kind = std::fpclassify(widen(value));
  // A subnormal half is normal once it is widened.
  if (kind == FP_NORMAL && to_bits(value) % (1ull << (BITS<T> - 1)) >> MANTISSA_BITS == 0)
    kind = FP_SUBNORMAL;
  for (unsigned step = 0; step < std::size(BY_MAGNITUDE); step++)
    if (kind == BY_MAGNITUDE[step])
      return std::signbit(widen(value)) ? MINUS_ZERO - step : MINUS_ZERO + 1 + step;
  bool is_quiet = bit(to_bits(value), MANTISSA_BITS - 1);
  return is_quiet ? 1 : 0;
}

template <class T> void classify_lanes(Wave &wave, const Instruction &instruction) {
  const auto &operands = instruction.operands;
  u64 mask = 0;
  for (unsigned lane : wave.active())
    mask |= u64(bit(wave.read<u32>(operands[2], lane), class_of(wave.read<T>(operands[1], lane)))) << lane;
  write_mask(wave, instruction, mask);
}

template <class T, bool Wanted> void test_bit(Wave &wave, const Instruction &instruction) {
  unsigned index = wave.read<u32>(instruction.operands[1]) % BITS<T>;
  wave.scc = bit(wave.read<T>(instruction.operands[0]), index) == Wanted;
}

} // namespace

void add_comparisons(InstructionSet &set) {
  auto add = [&](const auto &conditions, const std::string &unit, const char *type, Action (*compare)(unsigned)) {
    for (auto [name, relations] : conditions)
      set.add(unit + name + type, compare(relations));
  };
  add(INTEGER_CONDITIONS, "s_cmp_", "_i32", compare_scalars<i32>);
  add(INTEGER_CONDITIONS, "s_cmp_", "_u32", compare_scalars<u32>);
  add(INTEGER_CONDITIONS, "s_cmp_", "_u64", compare_scalars<u64>);
  add(INTEGER_CONDITIONS, "s_cmpk_", "_i32", compare_scalars<i32, i16>);
  add(INTEGER_CONDITIONS, "s_cmpk_", "_u32", compare_scalars<u32, u16>);
  for (std::string unit : {"v_cmp_", "v_cmpx_"}) {
    add(INTEGER_CONDITIONS, unit, "_i16", compare_lanes<i16>);
    add(INTEGER_CONDITIONS, unit, "_u16", compare_lanes<u16>);
    add(INTEGER_CONDITIONS, unit, "_i32", compare_lanes<i32>);
    add(INTEGER_CONDITIONS, unit, "_u32", compare_lanes<u32>);
    add(INTEGER_CONDITIONS, unit, "_i64", compare_lanes<i64>);
    add(INTEGER_CONDITIONS, unit, "_u64", compare_lanes<u64>);
    add(REAL_CONDITIONS, unit, "_f16", compare_lanes<f16>);
    add(REAL_CONDITIONS, unit, "_f32", compare_lanes<float>);
    add(REAL_CONDITIONS, unit, "_f64", compare_lanes<double>);
    set.add(unit + "class_f16", classify_lanes<f16>);
    set.add(unit + "class_f32", classify_lanes<float>);
    set.add(unit + "class_f64", classify_lanes<double>);
  }
  set.add({
      {"s_bitcmp0_b32", test_bit<u32, false>},
      {"s_bitcmp1_b32", test_bit<u32, true>},
      {"s_bitcmp0_b64", test_bit<u64, false>},
      {"s_bitcmp1_b64", test_bit<u64, true>},
  });
}
