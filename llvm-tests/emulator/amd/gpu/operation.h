// Turns a function on numbers into an instruction. The function's types say how its operands are read and written.
#pragma once

#include "amd/gpu/wave.h"
#include <utility>

// A result, and the one bit that goes to SCC or to the lane's place in a mask.
template <class T> struct Flagged {
  T value;
  bool flag;
};

// A source that is a mask, of which each lane reads its own bit.
struct LaneBit {
  bool is_set;
};

template <class T> T read_source(Wave &wave, const Operand &operand, unsigned lane) {
  if constexpr (std::is_same_v<T, LaneBit>)
    return {bit(wave.read<u64>(operand), lane)};
  else
    return wave.read<T>(operand, lane);
}

// Calls `function` with the operands that start at `source`.
template <class Result, class... Sources>
Result evaluate(Result (*function)(Sources...), Wave &wave, const Operand *source, unsigned lane = 0) {
  return [&]<size_t... Index>(std::index_sequence<Index...>) {
    return function(read_source<Sources>(wave, source[Index], lane)...);
  }(std::index_sequence_for<Sources...>{});
}

template <class Result, class... Sources> Action vector_action(Result (*function)(Sources...)) {
  return [function](Wave &wave, const Instruction &instruction) {
    if (!IS_REAL<Result> && (instruction.clamp || instruction.scale != 1))
      wave.fault("unknown modifier");
    for (unsigned lane : wave.active()) {
      Result result = evaluate(function, wave, &instruction.operands[1], lane);
      if constexpr (IS_REAL<Result>)
        result = apply_output_modifiers(result, instruction);
      wave.write(instruction.operands[0], to_bits(result), lane);
    }
  };
}

// The second operand gets the flags.
template <class Result, class... Sources> Action vector_action(Flagged<Result> (*function)(Sources...)) {
  return [function](Wave &wave, const Instruction &instruction) {
    if (instruction.clamp || instruction.scale != 1)
      wave.fault("unknown modifier");
    u64 flags = 0;
    for (unsigned lane : wave.active()) {
      auto [value, flag] = evaluate(function, wave, &instruction.operands[2], lane);
      wave.write(instruction.operands[0], to_bits(value), lane);
      flags |= u64(flag) << lane;
    }
    wave.write(instruction.operands[1], flags);
  };
}

// Applies `function`, which may be a lambda, in each active lane.
template <class Function> Action per_lane(Function function) { return vector_action(+function); }
