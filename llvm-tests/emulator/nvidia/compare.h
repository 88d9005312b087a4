// What the comparisons of integers and of real numbers share.
#pragma once

#include "common/numbers.h"
#include "nvidia/lane.h"

// Whether the condition that is the instruction's first modifier, apart from BF, holds.
inline bool condition_holds(const Lane &lane, Relation found) {
  static constexpr std::pair<std::string_view, unsigned> CONDITIONS[] = {
      {"EQ", EQUAL},      {"NEU", ~EQUAL},     {"NE", LESS | GREATER},  {"EQU", ~(LESS | GREATER)},
      {"LT", LESS},       {"GEU", ~LESS},      {"LE", LESS | EQUAL},    {"GTU", ~(LESS | EQUAL)},
      {"GT", GREATER},    {"LEU", ~GREATER},   {"GE", GREATER | EQUAL}, {"LTU", ~(GREATER | EQUAL)},
      {"NAN", UNORDERED}, {"NUM", ~UNORDERED},
  };
  for (auto [name, relations] : CONDITIONS)
    if (lane.instruction.modifiers.at(lane.has("BF")) == name)
      return relations & found;
  lane.fault("unknown condition");
}

// Combines the result of a comparison with the predicate at `place`, by AND, OR or XOR.
inline bool combine_with_predicate(const Lane &lane, bool result, unsigned place) {
  bool other = lane.predicate(place);
  if (lane.has("AND"))
    return result && other;
  return lane.has("OR") ? result || other : result != other;
}

// `xSETP first, second, a, b, other` combines the result with `other` for `first`, and its opposite for `second`.
inline void set_predicates(const Lane &lane, bool result) {
  bool first = combine_with_predicate(lane, result, 4);
  bool second = combine_with_predicate(lane, !result, 4);
  lane.set_predicate(0, first);
  lane.set_predicate(1, second);
}

// `xMNMX to, a, b, wants_minimum` passes over a NaN, unless it has the modifier NAN. It takes -0 to be less than 0.
template <class T> T real_minimum_or_maximum(const Lane &lane, T a, T b) {
  if (lane.has("NAN") && std::isunordered(a, b))
    return NAN;
  if (a == b)
    return std::signbit(a) == lane.predicate(3) ? a : b;
  return lane.predicate(3) ? std::fmin(a, b) : std::fmax(a, b);
}
