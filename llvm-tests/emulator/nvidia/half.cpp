// Arithmetic on pairs of 16-bit floating-point numbers. Conversions of a single number are in real.cpp.
#include "nvidia/half.h"
#include "nvidia/compare.h"
#include <cfenv>
#include <cmath>

namespace {

constexpr u16 HALF_SIGN = 0x8000;
constexpr u16 HALF_NAN = 0x7fff;

// The bits of infinity, which are also the mask of the exponent.
u16 infinity_bits(HalfFormat format) { return HALF_NAN & ~low_mask(format.fraction_bits); }

// The exponent of the smallest normal number.
int min_exponent(HalfFormat format) { return 1 - (infinity_bits(format) >> format.fraction_bits) / 2; }

} // namespace

double HalfFormat::smallest_normal() const { return std::ldexp(1.0, min_exponent(*this)); }

double HalfFormat::decode(u16 bits) const {
  u16 magnitude_bits = bits & ~HALF_SIGN;
  int exponent = magnitude_bits >> fraction_bits;
  double fraction = std::ldexp(bit_field(bits, 0, fraction_bits), -int(fraction_bits));
  double magnitude = exponent == 0 ? fraction : std::ldexp(1 + fraction, exponent - 1);
  magnitude *= smallest_normal();
  if (magnitude_bits >= infinity_bits(*this))
    magnitude = fraction == 0 ? INFINITY : NAN;
  return bits & HALF_SIGN ? -magnitude : magnitude;
}

u16 HalfFormat::encode(long double value) const {
  u16 sign = std::signbit(value) ? HALF_SIGN : 0;
  u16 infinity = infinity_bits(*this);
  if (std::isnan(value))
    return HALF_NAN;
  if (std::isinf(value))
    return sign | infinity;

  int exponent = std::max(std::ilogb(value), min_exponent(*this));
  u64 significand = std::fabs(std::nearbyint(std::ldexp(value, int(fraction_bits) - exponent)));
  // The leading one of a normal number, and any carry from rounding, add to the exponent's field.
  u64 magnitude = (u64(exponent - min_exponent(*this)) << fraction_bits) + significand;
  if (magnitude < infinity)
    return sign | magnitude;

  int mode = fegetround();
  bool rounds_to_infinity = mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD);
  return sign | (rounds_to_infinity ? infinity : infinity - 1);
}

namespace {

double flushed(const Lane &lane, double value) {
  bool is_flushed = lane.has("FTZ") && std::fabs(value) < half_format(lane).smallest_normal();
  return is_flushed ? std::copysign(0.0, value) : value;
}

// The number that an operand gives to half `which` of the operation, where 0 is the low half.
double half_source(const Lane &lane, unsigned place, unsigned which) {
  const Operand &operand = lane.operands[place];
  double value = half_format(lane).decode(lane.bits(place) >> 16 * operand.halves.at(which));
  return flushed(lane, operand.with_signs(value));
}

// Applies the modifiers that limit a result, and rounds it.
u32 half_result(const Lane &lane, long double value) {
  if (lane.has("SAT"))
    value = clamp_to_unit(value);
  if (lane.has("RELU") && value <= 0)
    value = 0;
  HalfFormat format = half_format(lane);
  return format.encode(flushed(lane, format.decode(format.encode(value))));
}

// Makes an instruction from a function that computes one half of the result.
template <long double (*Function)(const Lane &, unsigned)> void per_half(const Lane &lane) {
  lane.set(0, half_result(lane, Function(lane, 0)) | half_result(lane, Function(lane, 1)) << 16);
}

long double half_sum(const Lane &lane, unsigned which) {
  return static_cast<long double>(half_source(lane, 1, which)) + half_source(lane, 2, which);
}

long double half_product(const Lane &lane, unsigned which) {
  return half_source(lane, 1, which) * half_source(lane, 2, which);
}

long double half_fused(const Lane &lane, unsigned which) {
  return half_product(lane, which) + half_source(lane, 3, which);
}

long double half_extreme(const Lane &lane, unsigned which) {
  return real_minimum_or_maximum(lane, half_source(lane, 1, which), half_source(lane, 2, which));
}

// With F32, the sum of the low halves is a float. That is how ptxas widens a number.
void add_halves(const Lane &lane) {
  if (!lane.has("F32")) {
    per_half<half_sum>(lane);
    return;
  }
  float sum = half_sum(lane, 0);
  lane.set(0, to_bits(lane.has("SAT") ? clamp_to_unit(sum) : sum));
}

void fuse_halves(const Lane &lane) {
  // ptxas loads any constant as -0 * 0 plus two halves, to spare the integer unit. That keeps the bits of a NaN.
  const auto &operands = lane.operands;
  auto is_zero = [](const Operand &operand) {
    return operand.kind == Operand::REGISTER && operand.index == ZERO_REGISTER;
  };
  if (is_zero(operands[1]) && is_zero(operands[2]) && operands[3].kind == Operand::REAL)
    lane.set(0, lane.bits(3));
  else
    per_half<half_fused>(lane);
}

// Compares the sources at `place` and after it, and combines the result with the predicate that follows them.
bool halves_compare(const Lane &lane, unsigned place, unsigned which) {
  Relation found = relation(half_source(lane, place, which), half_source(lane, place + 1, which));
  return combine_with_predicate(lane, condition_holds(lane, found), place + 2);
}

// Each half has a predicate of its own.
void set_half_predicates(const Lane &lane) {
  bool low = halves_compare(lane, 2, 0);
  bool high = halves_compare(lane, 2, 1);
  lane.set_predicate(0, low);
  lane.set_predicate(1, high);
}

// True is 1.0 with BF, and else all ones.
void set_half_masks(const Lane &lane) {
  u32 truth = lane.has("BF") ? half_format(lane).encode(1) : 0xffff;
  lane.set(0, halves_compare(lane, 1, 0) * truth | halves_compare(lane, 1, 1) * truth << 16);
}

// `F2FP.PACK_AB to, high, low` narrows two floats. `F2FP.MERGE_C to, low, rest` narrows one, and keeps a high half.
void pack_floats(const Lane &lane) {
  int old_mode = fegetround();
  fesetround(lane.has("RZ") ? FE_TOWARDZERO : FE_TONEAREST);
  auto narrow = [&](unsigned place) {
    return half_result(lane, lane.operands[place].with_signs(from_bits<float>(lane.bits(place))));
  };
  lane.set(0, lane.has("MERGE_C") ? narrow(1) | (lane.bits(2) & 0xffff0000) : narrow(1) << 16 | narrow(2));
  fesetround(old_mode);
}

constexpr std::string_view HALF_COMPARISONS = "EQ NE LT LE GT GE EQU NEU LTU LEU GTU GEU NAN NUM FTZ AND OR XOR BF";

constexpr Opcode HALVES[] = {
    {"HADD2", "F32 FTZ SAT", per_lane<add_halves>},
    {"HMUL2", "FTZ SAT", per_lane<per_half<half_product>>},
    // MMA only says which unit does the work.
    {"HFMA2", "MMA BF16_V2 FTZ SAT RELU", per_lane<fuse_halves>},
    {"HMNMX2", "BF16_V2 FTZ NAN", per_lane<per_half<half_extreme>>},
    {"HSETP2", HALF_COMPARISONS, per_lane<set_half_predicates>},
    {"HSET2", HALF_COMPARISONS, per_lane<set_half_masks>},
    {"F2FP", "BF16 PACK_AB MERGE_C RELU RZ", per_lane<pack_floats>},
};

} // namespace

std::span<const Opcode> half_opcodes() { return HALVES; }
