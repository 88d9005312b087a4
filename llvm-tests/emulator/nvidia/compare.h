// What the comparisons of integers and of real numbers share.
#pragma once

#include "common/numbers.h"
#include "nvidia/lane.h"

// Whether the condition that is the instruction's first modifier holds.
inline bool condition_holds(const Lane &lane, Relation found) {
  static constexpr std::pair<std::string_view, unsigned> CONDITIONS[] = {
      {"EQ", EQUAL},      {"NEU", ~EQUAL},     {"NE", LESS | GREATER},  {"EQU", ~(LESS | GREATER)},
      {"LT", LESS},       {"GEU", ~LESS},      {"LE", LESS | EQUAL},    {"GTU", ~(LESS | EQUAL)},
      {"GT", GREATER},    {"LEU", ~GREATER},   {"GE", GREATER | EQUAL}, {"LTU", ~(GREATER | EQUAL)},
      {"NAN", UNORDERED}, {"NUM", ~UNORDERED},
  };
  for (auto [name, relations] : CONDITIONS)
    if (lane.instruction.modifiers.at(0) == name)
      return relations & found;
  lane.fault("unknown condition");
}

// `xSETP first, second, a, b, other` combines the result with `other` for `first`, and its opposite for `second`.
inline void set_predicates(const Lane &lane, bool result) {
  bool other = lane.predicate(4);
  auto combine = [&](bool value) {
    if (lane.has("AND"))
      return value && other;
    return lane.has("OR") ? value || other : value != other;
  };
  lane.set_predicate(0, combine(result));
  lane.set_predicate(1, combine(!result));
}
