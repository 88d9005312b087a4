// The two floating-point formats of 16 bits.
#pragma once

#include "nvidia/lane.h"

struct HalfFormat {
  unsigned fraction_bits;

  double decode(u16 bits) const;
  // Rounds as the host's rounding mode says. Each NaN gives the one that the GPU makes.
  u16 encode(long double value) const;
  double smallest_normal() const;
};

constexpr HalfFormat FLOAT16{10};
constexpr HalfFormat BFLOAT16{7};

// The format of the instruction's 16-bit numbers.
inline HalfFormat half_format(const Lane &lane) { return lane.has("BF16_V2") || lane.has("BF16") ? BFLOAT16 : FLOAT16; }

// What the modifier SAT does: clamps to [0, 1], and makes NaN zero.
template <class T> T clamp_to_unit(T value) {
  if (value > 1)
    return 1;
  return value > 0 ? value : 0;
}
