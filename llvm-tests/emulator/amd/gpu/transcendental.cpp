// Exponentials, logarithms and trigonometry. Hardware approximates them, and here they are computed as doubles.
#include "amd/gpu/operation.h"
#include <numbers>

namespace {

// The bits of 2/pi that follow the binary point.
constexpr u64 TWO_OVER_PI[] = {
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

// Gives 53 bits of 2/pi, with their weight. The math library reduces a large angle with three such segments. They
// start after the bits that would only add whole turns to `angle`.
double segment_of_two_over_pi(double angle, u32 segment) {
  constexpr int PRECISION = 53;
  constexpr int LARGEST_UNSHIFTED_EXPONENT = 1077;
  // From this exponent on the result is scaled up, since it could be subnormal.
  constexpr int FIRST_SCALED_EXPONENT = 1968;
  constexpr int SCALE = 128;
  int exponent = bit_field(to_bits(angle), 52, 11);
  int first = segment % 32 * PRECISION + std::max(0, exponent - LARGEST_UNSHIFTED_EXPONENT);
  u64 bits = 0;
  for (int place = first; place < first + PRECISION; place++) {
    unsigned word = place / 64;
    bits = bits << 1 | (word < std::size(TWO_OVER_PI) && bit(TWO_OVER_PI[word], 63 - place % 64));
  }
  return std::ldexp(double(bits), (exponent >= FIRST_SCALED_EXPONENT ? SCALE : 0) - first - PRECISION);
}

// The instructions take an angle in whole turns.
double radians(double turns) { return std::remainder(turns, 1) * 2 * std::numbers::pi; }

template <class T> void add_functions(InstructionSet &set, const std::string &type) {
  set.add("v_exp" + type, per_lane([](T a) -> T { return std::exp2(double(a)); }));
  set.add("v_log" + type, per_lane([](T a) -> T { return std::log2(double(a)); }));
  set.add("v_sin" + type, per_lane([](T a) -> T { return std::sin(radians(a)); }));
  set.add("v_cos" + type, per_lane([](T a) -> T { return std::cos(radians(a)); }));
}

} // namespace

void add_transcendental(InstructionSet &set) {
  add_functions<f16>(set, "_f16");
  add_functions<float>(set, "_f32");
  set.add("v_trig_preop_f64", per_lane(segment_of_two_over_pi));
}
