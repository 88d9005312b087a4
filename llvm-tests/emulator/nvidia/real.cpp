// Floating-point arithmetic, which integer division needs too.
//
// Where hardware only approximates, as for a reciprocal, the result here is rounded correctly. FTZ is taken, but
// subnormal numbers are not flushed.
#include "nvidia/compare.h"
#include <cfenv>
#include <cmath>

namespace {

template <class T> T with_signs(const Operand &operand, T value) {
  value = operand.absolute ? std::fabs(value) : value;
  return operand.negated ? -value : value;
}

// An immediate is the high word of a double.
double from_high_word(const Lane &lane, unsigned place) {
  return with_signs(lane.operands[place], from_bits<double>(join(0, lane.bits(place))));
}

template <class T> T real(const Lane &lane, unsigned place) {
  const Operand &operand = lane.operands[place];
  if (BITS<T> == 64 && operand.kind == Operand::REAL)
    return from_high_word(lane, place);
  return with_signs(operand, from_bits<T>(BITS<T> == 64 ? lane.wide_bits(place) : lane.bits(place)));
}

void set_real(const Lane &lane, float value) { lane.set(0, to_bits(value)); }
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
template <class T> void multiply(const Lane &lane) { set_real(lane, real<T>(lane, 1) * real<T>(lane, 2)); }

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
  auto a = real<float>(lane, 1);
  auto b = real<float>(lane, 2);
  set_real(lane, lane.predicate(3) ? std::fmin(a, b) : std::fmax(a, b));
}

// Says whether a division needs its slow path, which is right for any operands.
void check_division(const Lane &lane) { lane.set_predicate(0, true); }

void approximate(const Lane &lane) {
  if (lane.has("RCP64H") || lane.has("RSQ64H")) {
    double value = from_high_word(lane, 1);
    lane.set(0, to_bits(1 / (lane.has("RCP64H") ? value : std::sqrt(value))) >> 32);
    return;
  }
  auto value = real<float>(lane, 1);
  value = lane.has("RCP") ? value : std::sqrt(value);
  set_real(lane, lane.has("SQRT") ? value : 1 / value);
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

void set_converted(const Lane &lane, long double exact, bool to_double) {
  if (to_double)
    set_real(lane, double(exact));
  else
    set_real(lane, float(exact));
}

long double real_source(const Lane &lane, bool is_double) {
  return is_double ? real<double>(lane, 1) : real<float>(lane, 1);
}

void from_integer(const Lane &lane) {
  IntegerType type = integer_type(lane);
  u64 value = extend(type.width == 64 ? lane.wide_bits(1) : lane.bits(1), type.width, type.is_signed);
  set_converted(lane, type.is_signed ? i128(i64(value)) : i128(value), lane.has("F64"));
}

void to_integer(const Lane &lane) {
  IntegerType type = integer_type(lane);
  long double value = std::nearbyint(real_source(lane, lane.has("F64")));
  if (type.width == 64)
    lane.set_wide(0, type.is_signed ? saturate<i64>(value) : saturate<u64>(value));
  else
    lane.set(0, type.is_signed ? saturate<i32>(value) : saturate<u32>(value));
}

// The type of the result comes first.
void change_width(const Lane &lane) {
  bool widens = lane.instruction.modifiers.at(lane.has("FTZ")) == "F64";
  set_converted(lane, real_source(lane, !widens), widens);
}

void round_to_whole(const Lane &lane) {
  set_converted(lane, std::nearbyint(real_source(lane, lane.has("F64"))), lane.has("F64"));
}

constexpr std::string_view ROUNDINGS = "FTZ RZ RP RM";
constexpr std::string_view COMPARISONS = "EQ NE LT LE GT GE EQU NEU LTU LEU GTU GEU NAN NUM MIN MAX FTZ AND OR XOR";

constexpr Opcode REALS[] = {
    {"FADD", ROUNDINGS, per_lane<rounded<add<float>>>},
    {"DADD", ROUNDINGS, per_lane<rounded<add<double>>>},
    {"FMUL", ROUNDINGS, per_lane<rounded<multiply<float>>>},
    {"DMUL", ROUNDINGS, per_lane<rounded<multiply<double>>>},
    {"FFMA", ROUNDINGS, per_lane<rounded<fuse<float>>>},
    {"DFMA", ROUNDINGS, per_lane<rounded<fuse<double>>>},
    {"FSETP", COMPARISONS, per_lane<compare_reals<float>>},
    {"DSETP", COMPARISONS, per_lane<compare_doubles>},
    {"FSEL", "", per_lane<select_real>},
    {"FMNMX", "FTZ", per_lane<real_extreme>},
    {"FCHK", "", per_lane<check_division>},
    {"MUFU", "RCP RSQ SQRT RCP64H RSQ64H", per_lane<approximate>},
    {"I2F", "F64 U8 S8 U16 S16 U32 U64 S64 RZ RP RM", per_lane<rounded<from_integer>>},
    {"F2I", "F64 U32 U64 S64 TRUNC CEIL FLOOR FTZ NTZ", per_lane<rounded<to_integer>>},
    {"F2F", "F32 F64 FTZ RZ RP RM", per_lane<rounded<change_width>>},
    {"FRND", "F64 TRUNC CEIL FLOOR FTZ", per_lane<rounded<round_to_whole>>},
};

} // namespace

std::span<const Opcode> real_opcodes() { return REALS; }
