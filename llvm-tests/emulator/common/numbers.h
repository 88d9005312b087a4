// Comparisons and conversions, as both GPUs make them.
#pragma once

#include <limits>

// Two numbers stand in one of these relations. A condition is the set of those in which it holds.
enum Relation : unsigned { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };

template <class T> Relation relation(T a, T b) {
  if (a < b)
    return LESS;
  if (a > b)
    return GREATER;
  return a == b ? EQUAL : UNORDERED;
}

// The nearest `Integer` towards zero. NaN gives 0.
template <class Integer> Integer saturate(long double value) {
  using Limits = std::numeric_limits<Integer>;
  if (__builtin_isnan(value))
    return 0;
  if (value <= Limits::min())
    return Limits::min();
  return value >= Limits::max() ? Limits::max() : Integer(value);
}
