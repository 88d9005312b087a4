// Instructions on several floats or small integers in each register: packed and mixed arithmetic, and dot products.
//
// vector_integer.cpp has the packed arithmetic on 16-bit integers.
#include "amd/gpu/wave.h"
#include "common/numbers.h"

namespace {

// The operands of `a * b + c`. An instruction that has no third source accumulates in its destination.
const Operand &source_or_destination(const Instruction &instruction, unsigned number) {
  return instruction.operands[(number + 1) % instruction.operands.size()];
}

enum Side { LOW_SIDE, HIGH_SIDE };

// Reads the element of source `number` that the modifiers give to one side of the result.
template <class T> T read_side(Wave &wave, const Instruction &instruction, unsigned number, Side side, unsigned lane) {
  Operand source = source_or_destination(instruction, number);
  bool is_upper = bit(side == LOW_SIDE ? instruction.op_sel : instruction.op_sel_hi, number);
  if constexpr (BITS<T> == 16) {
    source.part = {16u * is_upper, 16};
  } else {
    source.index += is_upper;
    source.words = 1;
  }
  source.negated ^= bit(side == LOW_SIDE ? instruction.neg_lo : instruction.neg_hi, number);
  return wave.read<T>(source, lane);
}

// Works on two halves in a register, or on two floats in a pair of registers.
template <class T, class... Sources> Action on_both_sides(T (*function)(Sources...)) {
  return [function](Wave &wave, const Instruction &instruction) {
    for (unsigned lane : wave.active()) {
      u64 result = 0;
      for (Side side : {LOW_SIDE, HIGH_SIDE}) {
        std::array<T, sizeof...(Sources)> sources;
        for (unsigned number = 0; number < sources.size(); number++)
          sources[number] = read_side<T>(wave, instruction, number, side, lane);
        result |= to_bits(apply_output_modifiers(std::apply(function, sources), instruction)) << side * BITS<T>;
      }
      wave.write(instruction.operands[0], result, lane);
    }
  };
}

template <class T> void add_packed_reals(InstructionSet &set, const std::string &type) {
  set.add("v_pk_add" + type, on_both_sides(+[](T a, T b) -> T { return a + b; }));
  set.add("v_pk_mul" + type, on_both_sides(+[](T a, T b) -> T { return a * b; }));
  set.add("v_pk_fma" + type, on_both_sides(fused<T>));
}

// Here `op_sel_hi` says which sources are halves. The others are floats.
template <class Result> void mixed_fma(Wave &wave, const Instruction &instruction) {
  for (unsigned lane : wave.active()) {
    std::array<float, 3> sources;
    for (unsigned number = 0; number < sources.size(); number++) {
      if (bit(instruction.op_sel_hi, number))
        sources[number] = read_side<f16>(wave, instruction, number, LOW_SIDE, lane);
      else
        sources[number] = wave.read<float>(instruction.operands[number + 1], lane);
    }
    auto result = Result(std::apply(fused<float>, sources));
    wave.write(instruction.operands[0], to_bits(apply_output_modifiers(result, instruction)), lane);
  }
}

void dot_product_of_halves(Wave &wave, const Instruction &instruction) {
  Operand addend = source_or_destination(instruction, 2);
  addend.negated = bit(instruction.neg_lo, 2);
  for (unsigned lane : wave.active()) {
    double sum = wave.read<float>(addend, lane);
    for (Side side : {LOW_SIDE, HIGH_SIDE})
      sum += widen(read_side<f16>(wave, instruction, 0, side, lane)) *
             widen(read_side<f16>(wave, instruction, 1, side, lane));
    wave.write(instruction.operands[0], to_bits(apply_output_modifiers(float(sum), instruction)), lane);
  }
}

// The elements have `width` bits, and are signed if `Sum` is.
template <class Sum> Action dot_product_of_integers(unsigned width) {
  return [width](Wave &wave, const Instruction &instruction) {
    for (unsigned lane : wave.active()) {
      auto element = [&](unsigned number, unsigned place) -> i64 {
        u32 bits = width == 16 ? read_side<u16>(wave, instruction, number, Side(place), lane)
                               : wave.read<u32>(instruction.operands[number + 1], lane) >> place * width;
        return extend(bits, width, std::is_signed_v<Sum>);
      };
      i64 sum = wave.read<Sum>(source_or_destination(instruction, 2), lane);
      for (unsigned place = 0; place < 32 / width; place++)
        sum += element(0, place) * element(1, place);
      wave.write(instruction.operands[0], instruction.clamp ? saturate<Sum>(sum) : Sum(sum), lane);
    }
  };
}

} // namespace

void add_packed(InstructionSet &set) {
  add_packed_reals<f16>(set, "_f16");
  add_packed_reals<float>(set, "_f32");
  set.add({
      {"v_pk_fmac_f16", on_both_sides(fused<f16>)},
      {"v_pk_min_f16", on_both_sides(real_minimum<f16>)},
      {"v_pk_max_f16", on_both_sides(real_maximum<f16>)},
      {"v_fma_mix_f32", mixed_fma<float>},
      {"v_fma_mixlo_f16", mixed_fma<f16>},
      {"v_fma_mixhi_f16", mixed_fma<f16>},
      {"v_dot2_f32_f16", dot_product_of_halves},
      {"v_dot2c_f32_f16", dot_product_of_halves},
      {"v_dot2_u32_u16", dot_product_of_integers<u32>(16)},
      {"v_dot2_i32_i16", dot_product_of_integers<i32>(16)},
      {"v_dot2c_i32_i16", dot_product_of_integers<i32>(16)},
      {"v_dot4_u32_u8", dot_product_of_integers<u32>(8)},
      {"v_dot4_i32_i8", dot_product_of_integers<i32>(8)},
      {"v_dot4c_i32_i8", dot_product_of_integers<i32>(8)},
      {"v_dot8_u32_u4", dot_product_of_integers<u32>(4)},
      {"v_dot8_i32_i4", dot_product_of_integers<i32>(4)},
      {"v_dot8c_i32_i4", dot_product_of_integers<i32>(4)},
  });
}
