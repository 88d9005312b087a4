// Floating-point arithmetic, which integer division needs too.
//
// Where hardware only approximates, as for a reciprocal, the result here is rounded correctly. FTZ is taken, but
// subnormal numbers are not flushed.
#include "nvidia/compare.h"
#include "nvidia/half.h"
#include <algorithm>
#include <cfenv>
#include <cmath>
#include <numbers>

namespace {

// An immediate is the high word of a double.
double from_high_word(const Lane &lane, unsigned place) {
  return lane.operands[place].with_signs(from_bits<double>(join(0, lane.bits(place))));
}

template <class T> T real(const Lane &lane, unsigned place) {
  const Operand &operand = lane.operands[place];
  if (BITS<T> == 64 && operand.kind == Operand::REAL)
    return from_high_word(lane, place);
  return operand.with_signs(from_bits<T>(BITS<T> == 64 ? lane.wide_bits(place) : lane.bits(place)));
}

void set_real(const Lane &lane, float value) { lane.set(0, to_bits(lane.has("SAT") ? clamp_to_unit(value) : value)); }
void set_real(const Lane &lane, double value) { lane.set_wide(0, to_bits(value)); }

int rounding_mode(const Lane &lane) {
  if (lane.has("RZ") || lane.has("TRUNC"))
    return FE_TOWARDZERO;
  if (lane.has("RP") || lane.has("CEIL"))
    return FE_UPWARD;
  return lane.has("RM") || lane.has("FLOOR") ? FE_DOWNWARD : FE_TONEAREST;
}

// Runs `Function` with the host's rounding set as the instruction says.
template <void (*Function)(const Lane &)> void rounded(const Lane &lane) {
  int old = fegetround();
  fesetround(rounding_mode(lane));
  Function(lane);
  fesetround(old);
}

template <class T> void add(const Lane &lane) { set_real(lane, real<T>(lane, 1) + real<T>(lane, 2)); }

// A modifier such as M2 or D4 multiplies or divides the product by a power of two.
template <class T> void multiply(const Lane &lane) {
  static constexpr std::pair<std::string_view, T> SCALES[] = {{"M2", 2},   {"M4", 4},    {"M8", 8},
                                                              {"D2", 0.5}, {"D4", 0.25}, {"D8", 0.125}};
  T first = real<T>(lane, 1);
  for (auto [name, scale] : SCALES)
    if (lane.has(name))
      first *= scale;
  set_real(lane, first * real<T>(lane, 2));
}

template <class T> void fuse(const Lane &lane) {
  set_real(lane, std::fma(real<T>(lane, 1), real<T>(lane, 2), real<T>(lane, 3)));
}

template <class T> void compare_reals(const Lane &lane) {
  set_predicates(lane, condition_holds(lane, relation(real<T>(lane, 2), real<T>(lane, 3))));
}

// MIN and MAX say whether the first source is the extreme, and whether both are NaN.
void compare_doubles(const Lane &lane) {
  if (!lane.has("MIN") && !lane.has("MAX")) {
    compare_reals<double>(lane);
    return;
  }
  auto a = real<double>(lane, 2);
  auto b = real<double>(lane, 3);
  lane.set_predicate(0, std::isnan(b) || relation(a, b) == (lane.has("MIN") ? LESS : GREATER));
  lane.set_predicate(1, std::isnan(a) && std::isnan(b));
}

void select_real(const Lane &lane) { set_real(lane, real<float>(lane, lane.predicate(3) ? 1 : 2)); }

void real_extreme(const Lane &lane) {
  set_real(lane, real_minimum_or_maximum(lane, real<float>(lane, 1), real<float>(lane, 2)));
}

// True is 1.0 with BF, and else all ones.
void set_real_mask(const Lane &lane) {
  bool holds = condition_holds(lane, relation(real<float>(lane, 1), real<float>(lane, 2)));
  u32 truth = lane.has("BF") ? to_bits(1.0f) : ~0u;
  lane.set(0, combine_with_predicate(lane, holds, 3) ? truth : 0);
}

// Returns the width of the instruction's floating-point type. If it names two, `last` picks the source's.
unsigned real_width(const Lane &lane, bool last = false) {
  std::vector<unsigned> widths;
  for (const std::string &modifier : lane.instruction.modifiers)
    if (modifier == "F16" || modifier == "BF16" || modifier == "F32" || modifier == "F64")
      widths.push_back(std::stoi(modifier.substr(modifier.size() - 2)));
  if (widths.empty())
    return 32;
  return last ? widths.back() : widths.front();
}

long double real_source(const Lane &lane) {
  switch (real_width(lane, true)) {
  case 16:
    return lane.operands[1].with_signs(half_format(lane).decode(lane.bits(1)));
  case 32:
    return real<float>(lane, 1);
  default:
    return real<double>(lane, 1);
  }
}

void set_converted(const Lane &lane, long double exact) {
  switch (real_width(lane)) {
  case 16:
    lane.set(0, half_format(lane).encode(exact));
    break;
  case 32:
    set_real(lane, float(exact));
    break;
  default:
    set_real(lane, double(exact));
  }
}

// Says whether a division needs its slow path, which is right for any operands.
void check_division(const Lane &lane) { lane.set_predicate(0, true); }

// SIN and COS take their angle in whole turns.
double special_function(const Lane &lane, double value) {
  constexpr double TURN = 2 * std::numbers::pi;
  static constexpr std::pair<std::string_view, double (*)(double)> FUNCTIONS[] = {
      {"RCP", [](double x) { return 1 / x; }},
      {"RSQ", [](double x) { return 1 / std::sqrt(x); }},
      {"SQRT", [](double x) { return std::sqrt(x); }},
      {"EX2", [](double x) { return std::exp2(x); }},
      {"LG2", [](double x) { return std::log2(x); }},
      {"SIN", [](double x) { return std::sin(TURN * x); }},
      {"COS", [](double x) { return std::cos(TURN * x); }},
      {"TANH", [](double x) { return std::tanh(x); }},
  };
  for (auto [name, function] : FUNCTIONS)
    if (lane.has(name))
      return function(value);
  lane.fault("unknown function");
}

void approximate(const Lane &lane) {
  if (lane.has("RCP64H") || lane.has("RSQ64H")) {
    double value = from_high_word(lane, 1);
    lane.set(0, to_bits(1 / (lane.has("RCP64H") ? value : std::sqrt(value))) >> 32);
    return;
  }
  set_converted(lane, special_function(lane, real_source(lane)));
}

struct IntegerType {
  std::string_view name;
  unsigned width;
  bool is_signed;
};

IntegerType integer_type(const Lane &lane) {
  static constexpr IntegerType TYPES[] = {{"U8", 8, false},   {"S8", 8, true},    {"U16", 16, false}, {"S16", 16, true},
                                          {"U32", 32, false}, {"U64", 64, false}, {"S64", 64, true}};
  for (const IntegerType &type : TYPES)
    if (lane.has(type.name))
      return type;
  return {"S32", 32, true};
}

void from_integer(const Lane &lane) {
  IntegerType type = integer_type(lane);
  u64 value = extend(type.width == 64 ? lane.wide_bits(1) : lane.bits(1), type.width, type.is_signed);
  set_converted(lane, type.is_signed ? i128(i64(value)) : i128(value));
}

void to_integer(const Lane &lane) {
  IntegerType type = integer_type(lane);
  long double value = std::nearbyint(real_source(lane));
  if (type.width == 64) {
    lane.set_wide(0, type.is_signed ? saturate<i64>(value) : saturate<u64>(value));
    return;
  }
  i64 largest = low_mask(type.width - type.is_signed);
  lane.set(0, std::clamp(saturate<i64>(value), type.is_signed ? ~largest : 0, largest));
}

void change_width(const Lane &lane) { set_converted(lane, real_source(lane)); }
void round_to_whole(const Lane &lane) { set_converted(lane, std::nearbyint(real_source(lane))); }

constexpr std::string_view ROUNDINGS = "FTZ RZ RP RM SAT";
constexpr std::string_view COMPARISONS = "EQ NE LT LE GT GE EQU NEU LTU LEU GTU GEU NAN NUM MIN MAX FTZ AND OR XOR BF";

constexpr Opcode REALS[] = {
    {"FADD", ROUNDINGS, per_lane<rounded<add<float>>>},
    {"DADD", ROUNDINGS, per_lane<rounded<add<double>>>},
    {"FMUL", "FTZ RZ RP RM SAT M2 M4 M8 D2 D4 D8", per_lane<rounded<multiply<float>>>},
    {"DMUL", ROUNDINGS, per_lane<rounded<multiply<double>>>},
    {"FFMA", ROUNDINGS, per_lane<rounded<fuse<float>>>},
    {"DFMA", ROUNDINGS, per_lane<rounded<fuse<double>>>},
    {"FSETP", COMPARISONS, per_lane<compare_reals<float>>},
    {"DSETP", COMPARISONS, per_lane<compare_doubles>},
    {"FSET", COMPARISONS, per_lane<set_real_mask>},
    {"FSEL", "", per_lane<select_real>},
    {"FMNMX", "FTZ NAN", per_lane<real_extreme>},
    {"FCHK", "", per_lane<check_division>},
    {"MUFU", "RCP RSQ SQRT RCP64H RSQ64H EX2 LG2 SIN COS TANH F16", per_lane<approximate>},
    {"I2F", "F16 F64 U8 S8 U16 S16 U32 U64 S64 RZ RP RM", per_lane<rounded<from_integer>>},
    {"F2I", "F16 F64 U8 S8 U16 S16 U32 U64 S64 TRUNC CEIL FLOOR FTZ NTZ", per_lane<rounded<to_integer>>},
    {"F2F", "F16 BF16 F32 F64 FTZ RZ RP RM", per_lane<rounded<change_width>>},
    {"FRND", "F16 F64 TRUNC CEIL FLOOR FTZ", per_lane<rounded<round_to_whole>>},
};

} // namespace

std::span<const Opcode> real_opcodes() { return REALS; }
