// The floating-point types, and what every instruction does to a result of such a type.
#pragma once

#include "amd/gpu/instruction.h"
#include <cmath>
#include <type_traits>

using f16 = _Float16;

template <class T> constexpr bool IS_REAL = std::is_floating_point_v<T> || std::is_same_v<T, f16>;

// The type in which to compute a `T`. The C library has no functions on halves.
template <class T> using Computed = std::conditional_t<std::is_same_v<T, f16>, double, T>;

template <class T> Computed<T> widen(T value) { return value; }

template <class T> T fused(T a, T b, T c) { return std::fma(widen(a), widen(b), widen(c)); }

// These ignore a NaN, and take -0 to be less than +0, which the C library need not do.
template <class T> T real_minimum(T a, T b) {
  if (a == b)
    return std::signbit(widen(a)) ? a : b;
  return std::fmin(widen(a), widen(b));
}

template <class T> T real_maximum(T a, T b) { return -real_minimum<T>(-a, -b); }

// Applies `mul:N`, `div:N` and `clamp`, which also turns NaN into 0.
template <class T> T apply_output_modifiers(T value, const Instruction &instruction) {
  if (instruction.scale != 1)
    value *= T(instruction.scale);
  if (instruction.clamp)
    return value > 0 ? real_minimum<T>(value, 1) : T(0);
  return value;
}
