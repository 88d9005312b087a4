// Integer arithmetic and logic.
#include "nvidia/compare.h"
#include <algorithm>

namespace {

// An addition is `destination, carries out..., sources..., carries in...`.
class Addition {
public:
  // The places of the first and the last source.
  unsigned first = 1;
  unsigned last;

  explicit Addition(const Lane &lane) : last(lane.operands.size() - 1), lane(lane) {
    while (lane.is_predicate(first))
      first++;
    for (; lane.is_predicate(last); last--)
      carry_in += lane.predicate(last);
  }

  // Gives `value` the sign of the operand at `place`. A negation adds 1 to the complement, which may itself carry.
  template <class T> u128 with_sign_of(unsigned place, T value) const {
    const Operand &operand = lane.operands[place];
    return u128(operand.negated || operand.inverted ? T(~value) : value) + operand.negated;
  }

  u128 term(unsigned place) const { return with_sign_of(place, lane.bits(place)); }

  u64 finish(u128 sum, unsigned width) const {
    sum += carry_in;
    for (unsigned place = 1; place < first; place++)
      lane.set_predicate(place, sum >> width >= place);
    return sum;
  }

private:
  const Lane &lane;
  unsigned carry_in = 0;
};

void add3(const Lane &lane) {
  Addition add(lane);
  lane.set(0, add.finish(add.term(add.first) + add.term(add.first + 1) + add.term(add.first + 2), 32));
}

void multiply_add(const Lane &lane) {
  Addition add(lane);
  u64 product = u64(lane.typed(add.first)) * lane.typed(add.first + 1);
  if (!lane.has("WIDE") && !lane.has("HI")) {
    lane.set(0, add.finish(u32(product) + add.term(add.last), 32));
    return;
  }
  u64 sum = add.finish(product + add.with_sign_of(add.last, lane.wide_bits(add.last)), 64);
  if (lane.has("HI"))
    lane.set(0, sum >> 32);
  else
    lane.set_wide(0, sum);
}

// `LEA a, b, count` is (a << count) + b. LEA.HI takes the high word of the shift, of a value whose own comes third.
void shift_add(const Lane &lane) {
  Addition add(lane);
  u64 value = extend(lane.bits(add.first), 32, lane.has("SX32"));
  if (lane.has("HI") && !lane.has("SX32"))
    value = join(value, lane.bits(add.first + 2));
  u32 shifted = value << lane.bits(add.last) >> (lane.has("HI") ? 32 : 0);
  lane.set(0, add.finish(add.with_sign_of(add.first, shifted) + add.term(add.first + 1), 32));
}

void compare_integers(const Lane &lane) {
  Relation found = relation(lane.typed(2), lane.typed(3));
  // EX compares high words. If they are equal, the result is that of the low words.
  set_predicates(lane, lane.has("EX") && found == EQUAL ? lane.predicate(5) : condition_holds(lane, found));
}

// Bit `abc` of `table` is the result for those three bits.
u32 look_up(u32 a, u32 b, u32 c, u8 table) {
  u32 result = 0;
  for (unsigned row : Lanes{table})
    result |= (bit(row, 2) ? a : ~a) & (bit(row, 1) ? b : ~b) & (bit(row, 0) ? c : ~c);
  return result;
}

void logic(const Lane &lane) {
  unsigned to = lane.is_predicate(0);
  u32 result = look_up(lane.integer(to + 1), lane.integer(to + 2), lane.integer(to + 3), lane.bits(to + 4));
  if (lane.is_predicate(0))
    lane.set_predicate(0, result != 0 || lane.predicate(to + 5));
  lane.set(to, result);
}

void predicate_logic(const Lane &lane) {
  bool a = lane.predicate(2);
  bool b = lane.predicate(3);
  bool c = lane.predicate(4);
  for (unsigned place : {0, 1})
    lane.set_predicate(place, bit(look_up(a, b, c, lane.bits(5 + place)), 0));
}

// A count wraps if the instruction says W, and is otherwise clamped.
unsigned bit_count(const Lane &lane, unsigned place, u32 width) {
  return lane.has("W") ? lane.bits(place) % width : std::min(lane.bits(place), width);
}

// `SHF to, low, count, high` shifts both words as one.
void funnel_shift(const Lane &lane) {
  unsigned count = bit_count(lane, 2, lane.has("U64") || lane.has("S64") ? 64 : 32);
  u64 both = join(lane.bits(1), lane.bits(3));
  i128 value = lane.has("S32") || lane.has("S64") ? i128(i64(both)) : i128(both);
  lane.set(0, (lane.has("L") ? value << count : value >> count) >> (lane.has("HI") ? 32 : 0));
}

// Each nibble of the selector picks a byte of the other two sources, or that byte's sign.
void permute_bytes(const Lane &lane) {
  u64 bytes = join(lane.bits(1), lane.bits(3));
  u32 result = 0;
  for (unsigned place = 0; place < sizeof result; place++) {
    unsigned selector = lane.bits(2) >> 4 * place;
    i8 byte = bytes >> 8 * (selector % 8);
    result |= u32(u8(bit(selector, 3) ? byte >> 7 : byte)) << 8 * place;
  }
  lane.set(0, result);
}

void find_leading_one(const Lane &lane) {
  i64 value = lane.typed(lane.operands.size() - 1);
  int index = std::bit_width(u32(value < 0 ? ~value : value)) - 1;
  lane.set(0, lane.has("SH") && index >= 0 ? 31 - index : index);
}

void extreme(const Lane &lane) {
  bool wants_less = lane.predicate(3);
  lane.set(0, lane.bits((lane.typed(1) < lane.typed(2)) == wants_less ? 1 : 2));
}

void absolute(const Lane &lane) { lane.set(0, std::abs(lane.typed(1))); }
void absolute_difference(const Lane &lane) { lane.set(0, std::abs(lane.typed(1) - lane.typed(2)) + lane.bits(3)); }
void count_ones(const Lane &lane) { lane.set(0, std::popcount(lane.integer(1))); }
void reverse(const Lane &lane) { lane.set(0, reverse_bits(lane.bits(1))); }
void extend_field(const Lane &lane) { lane.set(0, extend(lane.bits(1), bit_count(lane, 2, 32), !lane.has("U32"))); }
void field_mask(const Lane &lane) { lane.set(0, low_mask(bit_count(lane, 2, 32)) << bit_count(lane, 1, 32)); }

// `IDP.4A.S8.U8 to, a, b, c` adds the products of four pairs of bytes to `c`. The types are those of `a` and `b`.
void dot_product(const Lane &lane) {
  auto byte = [&](unsigned place, unsigned index) {
    return extend(lane.bits(place) >> 8 * index, 8, lane.instruction.modifiers.at(place) == "S8");
  };
  u32 sum = lane.integer(3);
  for (unsigned index = 0; index < 4; index++)
    sum += byte(1, index) * byte(2, index);
  lane.set(0, sum);
}

constexpr Opcode INTEGER[] = {
    {"IADD3", "X", per_lane<add3>},
    // MOV, IADD and SHL only say what the multiplication is used for.
    {"IMAD", "U32 WIDE HI X MOV IADD SHL", per_lane<multiply_add>},
    {"IDP", "4A U8 S8", per_lane<dot_product>},
    {"LEA", "HI X SX32", per_lane<shift_add>},
    {"ISETP", "EQ NE LT LE GT GE U32 AND OR XOR EX", per_lane<compare_integers>},
    {"LOP3", "LUT", per_lane<logic>},
    {"PLOP3", "LUT", per_lane<predicate_logic>},
    {"SHF", "L R W U32 S32 U64 S64 HI", per_lane<funnel_shift>},
    {"PRMT", "", per_lane<permute_bytes>},
    {"FLO", "U32 SH", per_lane<find_leading_one>},
    {"IMNMX", "U32", per_lane<extreme>},
    {"IABS", "", per_lane<absolute>},
    {"VABSDIFF", "U32", per_lane<absolute_difference>},
    {"POPC", "", per_lane<count_ones>},
    {"BREV", "", per_lane<reverse>},
    {"SGXT", "U32 W", per_lane<extend_field>},
    {"BMSK", "W", per_lane<field_mask>},
};

} // namespace

std::span<const Opcode> integer_opcodes() { return INTEGER; }
