// Integer operations that both the scalar and the vector unit have.
#pragma once

#include "amd/gpu/operation.h"

// A shift uses only as many bits of its count as it needs.
template <class T> T shift_left(T value, u32 count) { return value << count % BITS<T>; }
template <class T> T shift_right(T value, u32 count) { return value >> count % BITS<T>; }

template <class T> T minimum(T a, T b) { return std::min(a, b); }
template <class T> T maximum(T a, T b) { return std::max(a, b); }

inline u32 multiply_high(u32 a, u32 b) { return u64(a) * b >> 32; }
inline i32 multiply_high_signed(i32 a, i32 b) { return i64(a) * b >> 32; }

inline Flagged<u32> add_with_carry(u32 a, u32 b, bool carry) { return {a + b + carry, bit(u64(a) + b + carry, 32)}; }
inline Flagged<u32> subtract_with_borrow(u32 a, u32 b, bool borrow) { return {a - b - borrow, u64(b) + borrow > a}; }

template <class T> T extract_field(T value, u32 first, u32 width) {
  return extend(shift_right(value, first), width, std::is_signed_v<T>);
}

template <class T> T field_mask(u32 width, u32 first) { return shift_left<T>(low_mask(width % BITS<T>), first); }

// These give -1 if there is no such bit.
template <class T> i32 lowest_one(T value) { return value ? std::countr_zero(value) : -1; }
template <class T> i32 highest_one(T value) { return value ? std::countl_zero(value) : -1; }
inline i32 highest_unlike_sign(i32 value) { return highest_one<u32>(value < 0 ? ~value : value); }
