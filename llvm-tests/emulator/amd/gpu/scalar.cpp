// The scalar unit's arithmetic.
#include "amd/gpu/integer.h"

namespace {

enum SccRule { KEEPS_SCC, SCC_IS_NONZERO };

// Where the sources start. The instructions with a 16-bit constant also read their destination.
enum FirstSource { AT_DESTINATION, AFTER_DESTINATION };

template <class Result, class... Sources>
Action scalar_action(Result (*function)(Sources...), SccRule rule, FirstSource first) {
  return [=](Wave &wave, const Instruction &instruction) {
    Result result = evaluate(function, wave, &instruction.operands[first]);
    wave.write(instruction.operands[0], to_bits(result));
    if (rule == SCC_IS_NONZERO)
      wave.scc = result != 0;
  };
}

template <class Result, class... Sources>
Action scalar_action(Flagged<Result> (*function)(Sources...), SccRule, FirstSource first) {
  return [=](Wave &wave, const Instruction &instruction) {
    auto [value, flag] = evaluate(function, wave, &instruction.operands[first]);
    wave.write(instruction.operands[0], to_bits(value));
    wave.scc = flag;
  };
}

// SCC changes only if `function` gives a flag.
template <class Function> Action scalar(Function function) {
  return scalar_action(+function, KEEPS_SCC, AFTER_DESTINATION);
}

template <class Function> Action in_place(Function function) {
  return scalar_action(+function, KEEPS_SCC, AT_DESTINATION);
}

template <class Function> Action tested(Function function) {
  return scalar_action(+function, SCC_IS_NONZERO, AFTER_DESTINATION);
}

enum Carry { NO_CARRY, CARRY_FROM_SCC };

Action carrying(Flagged<u32> (*function)(u32, u32, bool), Carry carry) {
  return [=](Wave &wave, const Instruction &instruction) {
    u32 a = wave.read<u32>(instruction.operands[1]);
    u32 b = wave.read<u32>(instruction.operands[2]);
    auto [value, flag] = function(a, b, carry == CARRY_FROM_SCC && wave.scc);
    wave.write(instruction.operands[0], value);
    wave.scc = flag;
  };
}

Flagged<i32> with_overflow(i64 exact) { return {i32(exact), exact != i32(exact)}; }

template <unsigned SHIFT> Flagged<u32> shift_and_add(u32 a, u32 b) {
  u64 exact = (u64(a) << SHIFT) + b;
  return {u32(exact), exact != u32(exact)};
}

template <class T> Flagged<T> choose_less(T a, T b) { return {minimum(a, b), a < b}; }
template <class T> Flagged<T> choose_greater(T a, T b) { return {maximum(a, b), a > b}; }

template <class T> T extract_described_field(T value, u32 field) {
  return extract_field(value, field, bit_field(field, 16, 7));
}

template <class T> void select_by_scc(Wave &wave, const Instruction &instruction) {
  wave.write(instruction.operands[0], wave.read<T>(instruction.operands[wave.scc ? 1 : 2]));
}

// M0 moves the register of one operand. That is how an array in scalar registers is indexed.
template <class T> Action moving_relative(unsigned place) {
  return [place](Wave &wave, const Instruction &instruction) {
    Operand operands[] = {instruction.operands[0], instruction.operands[1]};
    if (u64(operands[place].index) + wave.sgprs[M0] + operands[place].words > FLAT_SCRATCH)
      wave.fault("index beyond the scalar registers");
    operands[place].index += wave.sgprs[M0];
    wave.write(operands[0], wave.read<T>(operands[1]));
  };
}

Action saving_exec(u64 (*function)(u64, u64)) {
  return [function](Wave &wave, const Instruction &instruction) {
    u64 old = wave.pair(EXEC);
    u64 result = function(wave.read<u64>(instruction.operands[1]), old);
    wave.write(instruction.operands[0], old);
    wave.set_pair(EXEC, result);
    wave.scc = result != 0;
  };
}

template <class T> void add_bitwise(InstructionSet &set, const std::string &type) {
  const std::pair<std::string, T (*)(T, T)> logic[] = {
      {"s_and", [](T a, T b) { return a & b; }},    {"s_nand", [](T a, T b) { return ~(a & b); }},
      {"s_or", [](T a, T b) { return a | b; }},     {"s_nor", [](T a, T b) { return ~(a | b); }},
      {"s_xor", [](T a, T b) { return a ^ b; }},    {"s_xnor", [](T a, T b) { return ~(a ^ b); }},
      {"s_andn2", [](T a, T b) { return a & ~b; }}, {"s_orn2", [](T a, T b) { return a | ~b; }},
  };
  for (const auto &[name, function] : logic) {
    set.add(name + type, tested(function));
    if constexpr (BITS<T> == WAVE_SIZE)
      set.add(name + "_saveexec_b64", saving_exec(function));
  }
  set.add("s_mov" + type, scalar([](T a) { return a; }));
  set.add("s_movreld" + type, moving_relative<T>(0));
  set.add("s_movrels" + type, moving_relative<T>(1));
  set.add("s_cselect" + type, select_by_scc<T>);
  set.add("s_not" + type, tested([](T a) { return ~a; }));
  set.add("s_lshl" + type, tested(shift_left<T>));
  set.add("s_lshr" + type, tested(shift_right<T>));
  set.add("s_bfm" + type, scalar(field_mask<T>));
  set.add("s_brev" + type, scalar(reverse_bits<T>));
  set.add("s_bcnt0_i32" + type, tested([](T a) { return std::popcount(~a); }));
  set.add("s_bcnt1_i32" + type, tested([](T a) { return std::popcount(a); }));
  set.add("s_ff0_i32" + type, scalar([](T a) { return lowest_one(~a); }));
  set.add("s_ff1_i32" + type, scalar(lowest_one<T>));
  set.add("s_flbit_i32" + type, scalar(highest_one<T>));
  set.add("s_bitset0" + type, in_place([](T old, u32 index) { return old & ~shift_left<T>(1, index); }));
  set.add("s_bitset1" + type, in_place([](T old, u32 index) { return old | shift_left<T>(1, index); }));
}

} // namespace

void add_scalar(InstructionSet &set) {
  add_bitwise<u32>(set, "_b32");
  add_bitwise<u64>(set, "_b64");
  set.add({
      {"s_add_u32", carrying(add_with_carry, NO_CARRY)},
      {"s_addc_u32", carrying(add_with_carry, CARRY_FROM_SCC)},
      {"s_sub_u32", carrying(subtract_with_borrow, NO_CARRY)},
      {"s_subb_u32", carrying(subtract_with_borrow, CARRY_FROM_SCC)},
      {"s_add_i32", scalar([](i32 a, i32 b) { return with_overflow(i64(a) + b); })},
      {"s_sub_i32", scalar([](i32 a, i32 b) { return with_overflow(i64(a) - b); })},
      {"s_lshl1_add_u32", scalar(shift_and_add<1>)},
      {"s_lshl2_add_u32", scalar(shift_and_add<2>)},
      {"s_lshl3_add_u32", scalar(shift_and_add<3>)},
      {"s_lshl4_add_u32", scalar(shift_and_add<4>)},
      {"s_mul_i32", scalar([](u32 a, u32 b) { return a * b; })},
      {"s_mul_hi_u32", scalar(multiply_high)},
      {"s_mul_hi_i32", scalar(multiply_high_signed)},
      {"s_abs_i32", tested([](i32 a) { return u32(std::abs(i64(a))); })},
      {"s_absdiff_i32", tested([](u32 a, u32 b) { return u32(std::abs(i64(i32(a - b)))); })},
      {"s_min_i32", scalar(choose_less<i32>)},
      {"s_min_u32", scalar(choose_less<u32>)},
      {"s_max_i32", scalar(choose_greater<i32>)},
      {"s_max_u32", scalar(choose_greater<u32>)},

      {"s_movk_i32", scalar([](i16 constant) { return i32(constant); })},
      {"s_addk_i32", in_place([](i32 old, i16 constant) { return with_overflow(i64(old) + constant); })},
      {"s_mulk_i32", in_place([](u32 old, i16 constant) { return old * constant; })},

      {"s_ashr_i32", tested(shift_right<i32>)},
      {"s_ashr_i64", tested(shift_right<i64>)},
      {"s_bfe_u32", tested(extract_described_field<u32>)},
      {"s_bfe_i32", tested(extract_described_field<i32>)},
      {"s_bfe_u64", tested(extract_described_field<u64>)},
      {"s_bfe_i64", tested(extract_described_field<i64>)},
      {"s_flbit_i32", scalar(highest_unlike_sign)},
      {"s_flbit_i32_i64", scalar([](i64 a) { return highest_one<u64>(a < 0 ? ~a : a); })},
      {"s_sext_i32_i8", scalar([](i8 a) { return i32(a); })},
      {"s_sext_i32_i16", scalar([](i16 a) { return i32(a); })},
      {"s_pack_ll_b32_b16", scalar([](u16 a, u16 b) { return u32(b) << 16 | a; })},
      {"s_pack_lh_b32_b16", scalar([](u16 a, u32 b) { return b >> 16 << 16 | a; })},
      {"s_pack_hh_b32_b16", scalar([](u32 a, u32 b) { return b >> 16 << 16 | a >> 16; })},
  });
}
