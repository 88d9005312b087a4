// The vector unit's integer arithmetic.
#include "amd/gpu/integer.h"
#include "common/numbers.h"

namespace {

u64 u24(u32 value) { return extend(value, 24, false); }
i64 i24(u32 value) { return extend(value, 24, true); }

// The vector unit's shifts take their count first.
template <class T> T left_by(u32 count, T value) { return shift_left(value, count); }
template <class T> T right_by(u32 count, T value) { return shift_right(value, count); }

template <class T> T minimum3(T a, T b, T c) { return minimum(minimum(a, b), c); }
template <class T> T maximum3(T a, T b, T c) { return maximum(maximum(a, b), c); }
template <class T> T median(T a, T b, T c) { return maximum(minimum(a, b), minimum(maximum(a, b), c)); }

u16 multiply_add16(u16 a, u16 b, u16 c) { return u32(a) * b + c; }

// Each byte of `selectors` picks a byte of the sources, the sign of one of their halves, or a constant.
u32 permute_bytes(u32 high, u32 low, u32 selectors) {
  constexpr unsigned FIRST_SIGN = 8;
  constexpr unsigned ZERO = 12;
  u64 bytes = join(low, high);
  u32 result = 0;
  for (unsigned place = 0; place < 32; place += 8) {
    u8 selector = selectors >> place;
    u8 byte = selector == ZERO ? 0 : 0xff;
    if (selector < FIRST_SIGN)
      byte = bytes >> 8 * selector;
    else if (selector < ZERO)
      byte = -bit(bytes, 16 * (selector - FIRST_SIGN) + 15);
    result |= u32(byte) << place;
  }
  return result;
}

// Adds the distances between the `Element`s that `a` and `b` are made of.
template <class Element> u32 sum_of_distances(u32 a, u32 b, u32 sum) {
  for (unsigned place = 0; place < 32; place += BITS<Element>)
    sum += std::abs(Element(a >> place) - Element(b >> place));
  return sum;
}

template <class From, class To> u32 pack_saturated(From low, From high) {
  return u32(u16(saturate<To>(high))) << 16 | u16(saturate<To>(low));
}

// Makes an exact result fit `T`: by wrapping, or by saturating if the instruction says `clamp`.
template <class T> T narrow(i64 exact, const Instruction &instruction) {
  return instruction.clamp ? saturate<T>(exact) : T(exact);
}

using Exact = i64 (*)(i64, i64);
i64 sum(i64 a, i64 b) { return a + b; }
i64 difference(i64 a, i64 b) { return a - b; }
i64 reverse_difference(i64 a, i64 b) { return b - a; }

template <class T> Action clampable(Exact function) {
  return [function](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    for (unsigned lane : wave.active()) {
      i64 exact = function(wave.read<T>(operands[1], lane), wave.read<T>(operands[2], lane));
      wave.write(operands[0], to_bits(narrow<T>(exact, instruction)), lane);
    }
  };
}

// Works on both 16-bit halves. A third source, if there is one, is added.
template <class T> Action packed(Exact function) {
  return [function](Wave &wave, const Instruction &instruction) {
    const auto &operands = instruction.operands;
    for (unsigned lane : wave.active()) {
      auto half = [&](unsigned selection) -> u32 {
        T sources[3] = {};
        for (unsigned index = 0; index + 1 < operands.size(); index++)
          sources[index] = wave.read<u32>(operands[index + 1], lane) >> 16 * bit(selection, index);
        return u16(narrow<T>(function(sources[0], sources[1]) + sources[2], instruction));
      };
      wave.write(operands[0], half(instruction.op_sel_hi) << 16 | half(instruction.op_sel), lane);
    }
  };
}

void move_pair(Wave &wave, const Instruction &instruction) {
  for (unsigned lane : wave.active()) {
    auto word = [&](unsigned index) -> u32 {
      const Operand &source = instruction.operands[index + 1];
      u64 pair = source.words > 1 ? wave.read<u64>(source, lane) : wave.read<u32>(source, lane);
      return pair >> 32 * bit(instruction.op_sel, index);
    };
    wave.write(instruction.operands[0], join(word(0), word(1)), lane);
  }
}

void swap_registers(Wave &wave, const Instruction &instruction) {
  for (unsigned lane : wave.active())
    std::swap(wave.word(instruction.operands[0], lane), wave.word(instruction.operands[1], lane));
}

void add_moves(InstructionSet &set) {
  for (const char *name : {"v_mov_b32", "v_accvgpr_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32"})
    set.add(name, per_lane([](u32 a) { return a; }));
  set.add({
      {"v_pk_mov_b32", move_pair},
      {"v_swap_b32", swap_registers},
      {"v_cndmask_b32", per_lane([](u32 a, u32 b, LaneBit choice) { return choice.is_set ? b : a; })},
  });
}

void add_sums(InstructionSet &set) {
  set.add({
      {"v_add_u16", clampable<u16>(sum)},
      {"v_add_i16", clampable<i16>(sum)},
      {"v_add_u32", clampable<u32>(sum)},
      {"v_add_i32", clampable<i32>(sum)},
      {"v_sub_u16", clampable<u16>(difference)},
      {"v_sub_i16", clampable<i16>(difference)},
      {"v_sub_u32", clampable<u32>(difference)},
      {"v_sub_i32", clampable<i32>(difference)},
      {"v_subrev_u16", clampable<u16>(reverse_difference)},
      {"v_subrev_u32", clampable<u32>(reverse_difference)},
      {"v_add_co_u32", per_lane([](u32 a, u32 b) { return add_with_carry(a, b, false); })},
      {"v_sub_co_u32", per_lane([](u32 a, u32 b) { return subtract_with_borrow(a, b, false); })},
      {"v_subrev_co_u32", per_lane([](u32 a, u32 b) { return subtract_with_borrow(b, a, false); })},
      {"v_addc_co_u32", per_lane([](u32 a, u32 b, LaneBit c) { return add_with_carry(a, b, c.is_set); })},
      {"v_subb_co_u32", per_lane([](u32 a, u32 b, LaneBit c) { return subtract_with_borrow(a, b, c.is_set); })},
      {"v_subbrev_co_u32", per_lane([](u32 a, u32 b, LaneBit c) { return subtract_with_borrow(b, a, c.is_set); })},
      {"v_add3_u32", per_lane([](u32 a, u32 b, u32 c) { return a + b + c; })},
      {"v_xad_u32", per_lane([](u32 a, u32 b, u32 c) { return (a ^ b) + c; })},
      {"v_sad_u32", per_lane([](u32 a, u32 b, u32 c) { return maximum(a, b) - minimum(a, b) + c; })},
      {"v_sad_u16", per_lane(sum_of_distances<u16>)},
      {"v_sad_u8", per_lane(sum_of_distances<u8>)},
      {"v_lshl_add_u32", per_lane([](u32 a, u32 b, u32 c) { return shift_left(a, b) + c; })},
      {"v_add_lshl_u32", per_lane([](u32 a, u32 b, u32 c) { return shift_left(a + b, c); })},
  });
}

// The flag is the 65th bit of the result.
template <class Factor, class Addend> Flagged<u64> multiply_add64(Factor a, Factor b, Addend c) {
  i128 exact = i128(a) * b + c;
  return {u64(exact), bit(exact >> 64, 0)};
}

void add_products(InstructionSet &set) {
  set.add({
      {"v_mul_lo_u16", per_lane([](u16 a, u16 b) { return multiply_add16(a, b, 0); })},
      {"v_mul_lo_u32", per_lane([](u32 a, u32 b) { return a * b; })},
      {"v_mul_hi_u32", per_lane(multiply_high)},
      {"v_mul_hi_i32", per_lane(multiply_high_signed)},
      {"v_mul_u32_u24", per_lane([](u32 a, u32 b) -> u32 { return u24(a) * u24(b); })},
      {"v_mul_i32_i24", per_lane([](u32 a, u32 b) -> u32 { return i24(a) * i24(b); })},
      {"v_mul_hi_u32_u24", per_lane([](u32 a, u32 b) -> u32 { return u24(a) * u24(b) >> 32; })},
      {"v_mul_hi_i32_i24", per_lane([](u32 a, u32 b) -> u32 { return i24(a) * i24(b) >> 32; })},
      {"v_mad_u32_u24", per_lane([](u32 a, u32 b, u32 c) -> u32 { return u24(a) * u24(b) + c; })},
      {"v_mad_i32_i24", per_lane([](u32 a, u32 b, u32 c) -> u32 { return i24(a) * i24(b) + c; })},
      {"v_mad_u32_u16", per_lane([](u16 a, u16 b, u32 c) { return u32(a) * b + c; })},
      {"v_mad_i32_i16", per_lane([](i16 a, i16 b, u32 c) { return u32(a * b) + c; })},
      {"v_mad_u64_u32", per_lane(multiply_add64<u32, u64>)},
      {"v_mad_i64_i32", per_lane(multiply_add64<i32, i64>)},
  });
  for (const char *name : {"v_mad_u16", "v_mad_i16", "v_mad_legacy_u16", "v_mad_legacy_i16"})
    set.add(name, per_lane(multiply_add16));
}

void add_bit_operations(InstructionSet &set) {
  set.add({
      {"v_not_b32", per_lane([](u32 a) { return ~a; })},
      {"v_and_b32", per_lane([](u32 a, u32 b) { return a & b; })},
      {"v_or_b32", per_lane([](u32 a, u32 b) { return a | b; })},
      {"v_xor_b32", per_lane([](u32 a, u32 b) { return a ^ b; })},
      {"v_xnor_b32", per_lane([](u32 a, u32 b) { return ~(a ^ b); })},
      {"v_or3_b32", per_lane([](u32 a, u32 b, u32 c) { return a | b | c; })},
      {"v_and_or_b32", per_lane([](u32 a, u32 b, u32 c) { return (a & b) | c; })},
      {"v_lshl_or_b32", per_lane([](u32 a, u32 b, u32 c) { return shift_left(a, b) | c; })},
      {"v_lshlrev_b16", per_lane(left_by<u16>)},
      {"v_lshlrev_b32", per_lane(left_by<u32>)},
      {"v_lshlrev_b64", per_lane(left_by<u64>)},
      {"v_lshrrev_b16", per_lane(right_by<u16>)},
      {"v_lshrrev_b32", per_lane(right_by<u32>)},
      {"v_lshrrev_b64", per_lane(right_by<u64>)},
      {"v_ashrrev_i16", per_lane(right_by<i16>)},
      {"v_ashrrev_i32", per_lane(right_by<i32>)},
      {"v_ashrrev_i64", per_lane(right_by<i64>)},
      {"v_alignbit_b32", per_lane([](u32 high, u32 low, u32 bits) -> u32 { return join(low, high) >> bits % 32; })},
      {"v_alignbyte_b32", per_lane([](u32 high, u32 low, u32 n) -> u32 { return join(low, high) >> n % 4 * 8; })},
      {"v_bfe_u32", per_lane([](u32 a, u32 first, u32 width) { return extract_field(a, first, width % 32); })},
      {"v_bfe_i32", per_lane([](i32 a, u32 first, u32 width) { return extract_field(a, first, width % 32); })},
      {"v_bfi_b32", per_lane([](u32 mask, u32 a, u32 b) { return (mask & a) | (~mask & b); })},
      {"v_bfm_b32", per_lane(field_mask<u32>)},
      {"v_bfrev_b32", per_lane(reverse_bits<u32>)},
      {"v_bcnt_u32_b32", per_lane([](u32 a, u32 b) { return std::popcount(a) + b; })},
      {"v_ffbl_b32", per_lane(lowest_one<u32>)},
      {"v_ffbh_u32", per_lane(highest_one<u32>)},
      {"v_ffbh_i32", per_lane(highest_unlike_sign)},
      {"v_perm_b32", per_lane(permute_bytes)},
  });
}

template <class T> void add_extremes(InstructionSet &set, const std::string &type) {
  set.add("v_min" + type, per_lane(minimum<T>));
  set.add("v_max" + type, per_lane(maximum<T>));
  set.add("v_min3" + type, per_lane(minimum3<T>));
  set.add("v_max3" + type, per_lane(maximum3<T>));
  set.add("v_med3" + type, per_lane(median<T>));
}

void add_packed_integers(InstructionSet &set) {
  Exact product = [](i64 a, i64 b) { return a * b; };
  Exact shifted_right = [](i64 count, i64 value) { return value >> (count & 15); };
  set.add({
      {"v_cvt_pk_u16_u32", per_lane(pack_saturated<u32, u16>)},
      {"v_cvt_pk_i16_i32", per_lane(pack_saturated<i32, i16>)},
      {"v_pk_add_u16", packed<u16>(sum)},
      {"v_pk_add_i16", packed<i16>(sum)},
      {"v_pk_sub_u16", packed<u16>(difference)},
      {"v_pk_sub_i16", packed<i16>(difference)},
      {"v_pk_mul_lo_u16", packed<u16>(product)},
      {"v_pk_mad_u16", packed<u16>(product)},
      {"v_pk_mad_i16", packed<i16>(product)},
      {"v_pk_min_u16", packed<u16>(minimum<i64>)},
      {"v_pk_min_i16", packed<i16>(minimum<i64>)},
      {"v_pk_max_u16", packed<u16>(maximum<i64>)},
      {"v_pk_max_i16", packed<i16>(maximum<i64>)},
      {"v_pk_lshlrev_b16", packed<u16>([](i64 count, i64 value) { return value << (count & 15); })},
      {"v_pk_lshrrev_b16", packed<u16>(shifted_right)},
      {"v_pk_ashrrev_i16", packed<i16>(shifted_right)},
  });
}

} // namespace

void add_vector_integer(InstructionSet &set) {
  add_moves(set);
  add_sums(set);
  add_products(set);
  add_bit_operations(set);
  add_extremes<u16>(set, "_u16");
  add_extremes<i16>(set, "_i16");
  add_extremes<u32>(set, "_u32");
  add_extremes<i32>(set, "_i32");
  add_packed_integers(set);
}
