// The matrix instructions (MFMA), which compute D = A * B + C on matrices that are spread over all lanes of a wave.
//
// One instruction works on one or more independent blocks. In each, A is `size` by `depth` and B is `depth` by `size`.
// The layouts are those that AMD's Matrix Instruction Calculator gives for CDNA 2.
#include "amd/gpu/wave.h"

namespace {

// The upper half of a float.
struct BFloat16 {
  u16 bits;

  explicit operator float() const { return from_bits<float>(u32(bits) << 16); }
};

struct Shape {
  unsigned size;
  unsigned depth;
  unsigned blocks;
};

// Where an element of a matrix is: its lane, and its place among the elements that the operand has in that lane.
struct Location {
  unsigned lane;
  unsigned element;
};

// `line` is a row of A or a column of B. A lane holds neighbours along `k`.
Location factor_location(Shape shape, unsigned block, unsigned line, unsigned k) {
  unsigned lines = shape.size * shape.blocks;
  unsigned per_lane = shape.depth * lines / WAVE_SIZE;
  return {k / per_lane * lines + block * shape.size + line, k % per_lane};
}

// Doubles fill the lanes row by row, with the blocks side by side.
template <class Sum> Location sum_location(Shape shape, unsigned block, unsigned row, unsigned column) {
  if constexpr (std::is_same_v<Sum, double>) {
    unsigned place = (row * shape.blocks + block) * shape.size + column;
    return {place % WAVE_SIZE, place / WAVE_SIZE};
  }
  // Narrower sums go block by block, in bands of four rows. A lane holds one column of a band.
  constexpr unsigned BAND = 4;
  unsigned place = (block * shape.size + row) / BAND * shape.size + column;
  return {place % WAVE_SIZE, place / WAVE_SIZE * BAND + row % BAND};
}

// The lane from which `lane` takes B, under the modifier `blgp`.
unsigned lane_for_pattern(unsigned lane, unsigned pattern) {
  switch (pattern) {
  case 0:
    return lane;
  case 1:
  case 2:
    return lane % 32 + 32 * (pattern - 1);
  case 3:
    return (lane + 16) % WAVE_SIZE;
  default:
    return lane % 16 + 16 * (pattern - 4);
  }
}

// The register or pair that holds an element of C or D. A constant is the value of every element.
template <class Sum> Operand sum_register(Operand matrix, unsigned element) {
  matrix.words = BITS<Sum> / 32;
  matrix.index += element * matrix.words;
  return matrix;
}

template <class Factor, class Sum> Sum read_factor(Wave &wave, const Operand &matrix, Location location) {
  return Sum(from_bits<Factor>(wave.read<u64>(matrix, location.lane) >> location.element * BITS<Factor>));
}

template <class Factor, class Sum>
Sum sum_of_products(Wave &wave, const Instruction &instruction, Shape shape, unsigned block, unsigned row,
                    unsigned column) {
  const auto &operands = instruction.operands;
  // `cbsz` makes groups of blocks share one A, and `abid` says whose.
  unsigned block_of_a = (block >> instruction.cbsz << instruction.cbsz) + instruction.abid;
  Location of_c = sum_location<Sum>(shape, block, row, column);
  Sum sum = wave.read<Sum>(sum_register<Sum>(operands[3], of_c.element), of_c.lane);
  for (unsigned k = 0; k < shape.depth; k++) {
    Location of_b = factor_location(shape, block, column, k);
    of_b.lane = lane_for_pattern(of_b.lane, instruction.blgp);
    Sum a = read_factor<Factor, Sum>(wave, operands[1], factor_location(shape, block_of_a, row, k));
    Sum b = read_factor<Factor, Sum>(wave, operands[2], of_b);
    if constexpr (IS_REAL<Sum>)
      sum = fused(a, b, sum);
    else
      sum += a * b;
  }
  return sum;
}

// These instructions ignore EXEC.
template <class Factor, class Sum> Action multiplying_matrices(Shape shape) {
  return [shape](Wave &wave, const Instruction &instruction) {
    unsigned sharing_blocks = 1u << instruction.cbsz;
    if (sharing_blocks > shape.blocks || instruction.abid >= sharing_blocks || (BITS<Sum> == 64 && instruction.blgp))
      wave.fault("unknown modifier");
    // D may share registers with a source, so it is written last.
    std::vector<std::pair<Location, Sum>> results;
    for (unsigned block = 0; block < shape.blocks; block++)
      for (unsigned row = 0; row < shape.size; row++)
        for (unsigned column = 0; column < shape.size; column++)
          results.emplace_back(sum_location<Sum>(shape, block, row, column),
                               sum_of_products<Factor, Sum>(wave, instruction, shape, block, row, column));
    for (auto [location, sum] : results)
      wave.write(sum_register<Sum>(instruction.operands[0], location.element), to_bits(sum), location.lane);
  };
}

template <class Factor, class Sum>
void add_shape(InstructionSet &set, const std::string &sum_type, const std::string &factor_type, Shape shape) {
  std::string size = std::to_string(shape.size);
  std::string mnemonic = "v_mfma_" + sum_type + "_" + size + "x" + size + "x" + std::to_string(shape.depth);
  set.add(mnemonic + factor_type, multiplying_matrices<Factor, Sum>(shape));
}

// Each type but double has five shapes. `per_lane` is how many elements of A a lane holds.
template <class Factor, class Sum>
void add_shapes(InstructionSet &set, const std::string &sum_type, const std::string &factor_type, unsigned per_lane) {
  for (unsigned size : {4, 16, 32})
    add_shape<Factor, Sum>(set, sum_type, factor_type, {size, per_lane, WAVE_SIZE / size});
  for (unsigned size : {16, 32})
    add_shape<Factor, Sum>(set, sum_type, factor_type, {size, per_lane * WAVE_SIZE / size, 1});
}

} // namespace

void add_matrix(InstructionSet &set) {
  add_shapes<float, float>(set, "f32", "f32", 1);
  add_shapes<f16, float>(set, "f32", "f16", 4);
  add_shapes<BFloat16, float>(set, "f32", "bf16", 2);
  add_shapes<BFloat16, float>(set, "f32", "bf16_1k", 4);
  // An unsigned sum wraps as the hardware's does.
  add_shapes<i8, u32>(set, "i32", "i8", 4);
  add_shape<double, double>(set, "f64", "f64", {16, 4, 1});
  add_shape<double, double>(set, "f64", "f64", {4, 4, 4});
}
