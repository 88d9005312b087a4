// The vector unit's floating-point arithmetic, which integer division needs too.
//
// Where hardware only approximates, as for a reciprocal, the result here is rounded correctly.
#include "amd/gpu/operation.h"
#include "common/numbers.h"

namespace {

// The integer that goes with a `T` as its exponent.
template <class T> using Exponent = std::conditional_t<BITS<T> == 16, i16, i32>;

template <class T> T reciprocal(T a) { return 1 / widen(a); }
template <class T> T quotient(T, T divisor, T dividend) { return widen(dividend) / widen(divisor); }

template <class T> T unfused(T a, T b, T c) {
  T product = a * b;
  return product + c;
}

// The result stays below 1, also for a tiny negative number.
template <class T> T fraction(T a) {
  T result = widen(a) - std::floor(widen(a));
  return result == 1 ? from_bits<T>(to_bits(result) - 1) : result;
}

template <class T> T mantissa_of(T a) {
  int exponent = 0;
  return std::frexp(widen(a), &exponent);
}

template <class T> Exponent<T> exponent_of(T a) {
  int exponent = 0;
  std::frexp(widen(a), &exponent);
  return std::isfinite(widen(a)) ? exponent : 0;
}

template <class T> T real_minimum3(T a, T b, T c) { return real_minimum(real_minimum(a, b), c); }
template <class T> T real_maximum3(T a, T b, T c) { return real_maximum(real_maximum(a, b), c); }

template <class T> T real_median(T a, T b, T c) {
  if (std::isnan(widen(a)) || std::isnan(widen(b)) || std::isnan(widen(c)))
    return real_minimum3(a, b, c);
  return real_maximum(real_minimum(a, b), real_minimum(real_maximum(a, b), c));
}

// The destination is also the addend.
template <class T> Action accumulating(T (*function)(T, T, T)) {
  return [function](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    Operand sources[] = {operands[1], operands[2], operands[0]};
    for (unsigned lane : wave.active()) {
      T result = apply_output_modifiers(evaluate(function, wave, sources, lane), instruction);
      wave.write(operands[0], to_bits(result), lane);
    }
  };
}

template <class From, class To> To convert(From value) { return To(value); }
template <class From, class To> To truncate(From value) { return saturate<To>(value); }
template <unsigned Byte> float byte_to_float(u32 value) { return u8(value >> 8 * Byte); }

u32 half_towards_zero(float value) {
  auto nearest = f16(value);
  // The next half towards zero has the next smaller bits, also from infinity.
  return to_bits(nearest) - (std::abs(float(nearest)) > std::abs(value));
}

template <class T> void add_arithmetic(InstructionSet &set, const std::string &type) {
  set.add("v_add" + type, per_lane([](T a, T b) -> T { return a + b; }));
  set.add("v_mul" + type, per_lane([](T a, T b) -> T { return a * b; }));
  set.add("v_fma" + type, per_lane(fused<T>));
  set.add("v_min" + type, per_lane(real_minimum<T>));
  set.add("v_max" + type, per_lane(real_maximum<T>));
  set.add("v_rcp" + type, per_lane(reciprocal<T>));
  set.add("v_sqrt" + type, per_lane([](T a) -> T { return std::sqrt(widen(a)); }));
  set.add("v_rsq" + type, per_lane([](T a) -> T { return 1 / std::sqrt(widen(a)); }));
  set.add("v_trunc" + type, per_lane([](T a) -> T { return std::trunc(widen(a)); }));
  set.add("v_floor" + type, per_lane([](T a) -> T { return std::floor(widen(a)); }));
  set.add("v_ceil" + type, per_lane([](T a) -> T { return std::ceil(widen(a)); }));
  set.add("v_rndne" + type, per_lane([](T a) -> T { return std::nearbyint(widen(a)); }));
  set.add("v_fract" + type, per_lane(fraction<T>));
  set.add("v_ldexp" + type, per_lane([](T a, Exponent<T> exponent) -> T { return std::ldexp(widen(a), exponent); }));
  set.add("v_frexp_mant" + type, per_lane(mantissa_of<T>));

  using Signed = Exponent<T>;
  using Unsigned = std::make_unsigned_t<Signed>;
  std::string bits = std::to_string(BITS<Signed>);
  set.add("v_frexp_exp_i" + bits + type, per_lane(exponent_of<T>));
  set.add("v_cvt" + type + "_i" + bits, per_lane(convert<Signed, T>));
  set.add("v_cvt" + type + "_u" + bits, per_lane(convert<Unsigned, T>));
  set.add("v_cvt_i" + bits + type, per_lane(truncate<T, Signed>));
  set.add("v_cvt_u" + bits + type, per_lane(truncate<T, Unsigned>));

  // A division scales its operands, refines a reciprocal and mends the special cases. The last step gets the original
  // operands, so here it divides them, and the scaling can be left out.
  set.add("v_div_fixup" + type, per_lane(quotient<T>));
}

// Halves lack these.
template <class T> void add_wide_arithmetic(InstructionSet &set, const std::string &type) {
  set.add("v_fmac" + type, accumulating(fused<T>));
  set.add("v_div_scale" + type, per_lane([](T a) { return Flagged<T>{a, false}; }));
  set.add("v_div_fmas" + type, per_lane(fused<T>));
}

// Doubles lack these.
template <class T> void add_narrow_arithmetic(InstructionSet &set, const std::string &type) {
  set.add("v_sub" + type, per_lane([](T a, T b) -> T { return a - b; }));
  set.add("v_subrev" + type, per_lane([](T a, T b) -> T { return b - a; }));
  for (const char *name : {"v_mad", "v_madak", "v_madmk"})
    set.add(name + type, per_lane(unfused<T>));
  set.add("v_mac" + type, accumulating(unfused<T>));
  set.add("v_min3" + type, per_lane(real_minimum3<T>));
  set.add("v_max3" + type, per_lane(real_maximum3<T>));
  set.add("v_med3" + type, per_lane(real_median<T>));
}

} // namespace

void add_vector_float(InstructionSet &set) {
  add_arithmetic<f16>(set, "_f16");
  add_arithmetic<float>(set, "_f32");
  add_arithmetic<double>(set, "_f64");
  add_narrow_arithmetic<f16>(set, "_f16");
  add_narrow_arithmetic<float>(set, "_f32");
  add_wide_arithmetic<float>(set, "_f32");
  add_wide_arithmetic<double>(set, "_f64");
  set.add({
      // These differ from the instructions without `legacy` in that they clear the destination's upper half.
      {"v_fma_legacy_f16", per_lane(fused<f16>)},
      {"v_mad_legacy_f16", per_lane(unfused<f16>)},
      {"v_div_fixup_legacy_f16", per_lane(quotient<f16>)},

      {"v_mul_legacy_f32", per_lane([](float a, float b) { return a == 0 || b == 0 ? 0 : a * b; })},
      {"v_rcp_iflag_f32", per_lane(reciprocal<float>)},
      {"v_pack_b32_f16", per_lane([](f16 low, f16 high) -> u32 { return to_bits(high) << 16 | to_bits(low); })},
      {"v_cvt_pkrtz_f16_f32",
       per_lane([](float low, float high) { return half_towards_zero(high) << 16 | half_towards_zero(low); })},
      {"v_cvt_f16_f32", per_lane(convert<float, f16>)},
      {"v_cvt_f32_f16", per_lane(convert<f16, float>)},
      {"v_cvt_f32_f64", per_lane(convert<double, float>)},
      {"v_cvt_f64_f32", per_lane(convert<float, double>)},
      {"v_cvt_flr_i32_f32", per_lane([](float a) { return saturate<i32>(std::floor(a)); })},
      {"v_cvt_rpi_i32_f32", per_lane([](float a) { return saturate<i32>(std::floor(a + 0.5)); })},
      {"v_cvt_f32_ubyte0", per_lane(byte_to_float<0>)},
      {"v_cvt_f32_ubyte1", per_lane(byte_to_float<1>)},
      {"v_cvt_f32_ubyte2", per_lane(byte_to_float<2>)},
      {"v_cvt_f32_ubyte3", per_lane(byte_to_float<3>)},
  });
}
