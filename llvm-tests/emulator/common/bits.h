// Short names for integers, and the work on bits that both instruction sets share.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;
using u128 = unsigned __int128;
using i8 = int8_t;
using i16 = int16_t;
using i32 = int32_t;
using i64 = int64_t;
using i128 = __int128;

template <class T> constexpr unsigned BITS = 8 * sizeof(T);

// The `T` whose bytes start at `address`, which need not be aligned.
template <class T> T load(const void *address) {
  T value;
  memcpy(&value, address, sizeof value);
  return value;
}

template <class T> T from_bits(u64 bits) { return load<T>(&bits); }

template <class T> u64 to_bits(T value) {
  u64 bits = 0;
  memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T> u64 to_bits(T *pointer) { return reinterpret_cast<u64>(pointer); }

constexpr u64 low_mask(unsigned width) { return width >= 64 ? ~0ull : (1ull << width) - 1; }
constexpr u64 bit_field(u64 value, unsigned first, unsigned width) { return value >> first & low_mask(width); }
constexpr bool bit(u64 value, unsigned index) { return value >> index & 1; }
constexpr u64 join(u32 low, u32 high) { return u64(high) << 32 | low; }

// Widens the low `width` bits of `value`.
constexpr u64 extend(u64 value, unsigned width, bool is_signed) {
  bool negative = is_signed && width > 0 && width < 64 && bit(value, width - 1);
  return negative ? value | ~low_mask(width) : value & low_mask(width);
}

template <class T> T reverse_bits(T value) {
  T reversed = 0;
  for (unsigned index = 0; index < BITS<T>; index++)
    reversed = reversed << 1 | bit(value, index);
  return reversed;
}

// Iterates over the lanes of a mask: `for (unsigned lane : Lanes{mask})`.
struct Lanes {
  u64 mask;

  Lanes begin() const { return *this; }
  static Lanes end() { return {0}; }
  unsigned operator*() const { return std::countr_zero(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator==(const Lanes &) const = default;
};
