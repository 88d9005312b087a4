// The vector unit's floating-point arithmetic, which integer division needs too.
//
// Where hardware only approximates, as for a reciprocal, the result here is rounded correctly.
#include "amd/gpu/operation.h"
#include "common/numbers.h"
#include <cmath>

namespace {

template <class T> T fused(T a, T b, T c) { return std::fma(a, b, c); }
template <class T> T reciprocal(T a) { return 1 / a; }
float unfused(float a, float b, float c) { return a * b + c; }

// The destination is also the addend.
template <class T> Action accumulating(T (*function)(T, T, T)) {
  return [function](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    Operand sources[] = {operands[1], operands[2], operands[0]};
    for (unsigned lane : wave.active())
      wave.write(operands[0], to_bits(evaluate(function, wave, sources, lane)), lane);
  };
}

// Works on two floats at once.
Action packed_floats(float (*function)(const float *)) {
  return [function](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    for (unsigned lane : wave.active()) {
      auto half = [&](unsigned selection, unsigned negation) -> u32 {
        float sources[3] = {};
        for (unsigned index = 0; index + 1 < operands.size(); index++) {
          Operand source = operands[index + 1];
          source.index += bit(selection, index);
          source.words = 1;
          source.negated = bit(negation, index);
          sources[index] = wave.read<float>(source, lane);
        }
        return to_bits(function(sources));
      };
      u32 low = half(instruction.op_sel, instruction.neg_lo);
      wave.write(operands[0], join(low, half(instruction.op_sel_hi, instruction.neg_hi)), lane);
    }
  };
}

template <class From, class To> To convert(From value) { return To(value); }
template <class From, class To> To truncate(From value) { return saturate<To>(value); }
template <unsigned Byte> float byte_to_float(u32 value) { return u8(value >> 8 * Byte); }

template <class T> void add_arithmetic(InstructionSet &set, const std::string &type) {
  set.add("v_add" + type, per_lane([](T a, T b) { return a + b; }));
  set.add("v_mul" + type, per_lane([](T a, T b) { return a * b; }));
  set.add("v_fma" + type, per_lane(fused<T>));
  set.add("v_fmac" + type, accumulating(fused<T>));
  set.add("v_min" + type, per_lane([](T a, T b) { return std::fmin(a, b); }));
  set.add("v_max" + type, per_lane([](T a, T b) { return std::fmax(a, b); }));
  set.add("v_rcp" + type, per_lane(reciprocal<T>));
  set.add("v_sqrt" + type, per_lane([](T a) { return std::sqrt(a); }));
  set.add("v_rsq" + type, per_lane([](T a) { return 1 / std::sqrt(a); }));
  set.add("v_trunc" + type, per_lane([](T a) { return std::trunc(a); }));
  set.add("v_floor" + type, per_lane([](T a) { return std::floor(a); }));
  set.add("v_ceil" + type, per_lane([](T a) { return std::ceil(a); }));
  set.add("v_rndne" + type, per_lane([](T a) { return std::nearbyint(a); }));
  set.add("v_ldexp" + type, per_lane([](T a, i32 exponent) { return std::ldexp(a, exponent); }));
  set.add("v_cvt" + type + "_i32", per_lane(convert<i32, T>));
  set.add("v_cvt" + type + "_u32", per_lane(convert<u32, T>));
  set.add("v_cvt_i32" + type, per_lane(truncate<T, i32>));
  set.add("v_cvt_u32" + type, per_lane(truncate<T, u32>));

  // A division scales its operands, refines a reciprocal and mends the special cases. The last step gets the original
  // operands, so here it divides them, and the scaling can be left out.
  set.add("v_div_scale" + type, per_lane([](T a) { return Flagged<T>{a, false}; }));
  set.add("v_div_fmas" + type, per_lane(fused<T>));
  set.add("v_div_fixup" + type, per_lane([](T, T divisor, T dividend) { return dividend / divisor; }));
}

} // namespace

void add_vector_float(InstructionSet &set) {
  add_arithmetic<float>(set, "_f32");
  add_arithmetic<double>(set, "_f64");
  set.add({
      {"v_sub_f32", per_lane([](float a, float b) { return a - b; })},
      {"v_subrev_f32", per_lane([](float a, float b) { return b - a; })},
      {"v_mad_f32", per_lane(unfused)},
      {"v_madak_f32", per_lane(unfused)},
      {"v_madmk_f32", per_lane(unfused)},
      {"v_mac_f32", accumulating(unfused)},
      {"v_pk_add_f32", packed_floats([](const float *x) { return x[0] + x[1]; })},
      {"v_pk_mul_f32", packed_floats([](const float *x) { return x[0] * x[1]; })},
      {"v_pk_fma_f32", packed_floats([](const float *x) { return fused(x[0], x[1], x[2]); })},
      {"v_rcp_iflag_f32", per_lane(reciprocal<float>)},
      {"v_cvt_f32_f64", per_lane(convert<double, float>)},
      {"v_cvt_f64_f32", per_lane(convert<float, double>)},
      {"v_cvt_f32_ubyte0", per_lane(byte_to_float<0>)},
      {"v_cvt_f32_ubyte1", per_lane(byte_to_float<1>)},
      {"v_cvt_f32_ubyte2", per_lane(byte_to_float<2>)},
      {"v_cvt_f32_ubyte3", per_lane(byte_to_float<3>)},
  });
}
