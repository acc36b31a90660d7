#ifndef GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_LOOPS_H_
#define GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_LOOPS_H_

#include <array>
#include <cstdint>

#include "base/processor.h"
#include "engine/cpu/gemm/finish.h"

// The vector loops over weights that stay narrow in memory.
namespace ge::cpu {

// Each lane of so many vectors owns one column of the result.
inline constexpr int kNarrowVectors = 2;
// The inner dimension is padded to whole groups of this length.
inline constexpr int64_t kGroupLength = 32;

// What a stored weight is.
enum class Digit { kBits2, kBits4, kBits8, kLevel, kFloat16, kBfloat16 };

// The weights of the columns of kNarrowVectors vectors. Each array has rows of
// that width.
struct NarrowPanel {
  // A row of 32-bit words, each with consecutive digits of its column from the
  // low end on. Floats have a row for each step along the inner dimension.
  const uint8_t* digits;
  const uint8_t* scales;  // A row for each block. Null for floats.
  const float* zeros;     // The same. Null if they are all the midpoint.
  const float* levels;    // What the 16 values of a 4-bit digit stand for.
  bool has_half_scales;
  int64_t depth;  // In whole groups.
  int64_t block;  // In whole words, and at most `depth`.
};

// Where a tile of results goes.
struct NarrowTile {
  int64_t rows;
  int64_t columns;
  float* c;
  int64_t c_stride;
  Finish finish;
  int64_t ahead;  // The digits this many bytes ahead are prefetched.
};

// So many rows of floats can share the weights that are widened in registers.
inline constexpr int64_t kMaxNarrowRows = 4;

struct FloatLoops {
  // The rows of `a` are contiguous, and as long as the panel is deep.
  void (*multiply)(const NarrowPanel& panel, const float* a,
                   const NarrowTile& tile);
  // Writes the real weights of the whole groups [begin, end) of the inner
  // dimension, as rows of floats that are `stride` apart.
  void (*expand)(const NarrowPanel& panel, int64_t begin, int64_t end,
                 float* out, int64_t stride);
};

const FloatLoops& FloatLoopsFor(Isa isa, Digit digit);

// One group of a row of A, in int8.
struct InputGroup {
  // In the order in which masks take the digits out of the weights' words.
  std::array<int8_t, kGroupLength> steps;
  float scale;
  int32_t offset;  // The sum of the steps, times minus the digits' midpoint.
};

struct IntegerLoops {
  int64_t tile_rows;
  // Quantises `rows` contiguous rows of `depth` floats. It writes the first
  // group of each row, then the second of each, and so on.
  void (*quantize)(const float* a, int64_t rows, int64_t depth,
                   InputGroup* out);
  // A block must be whole groups.
  void (*multiply)(const NarrowPanel& panel, const InputGroup* a,
                   const NarrowTile& tile);
};

// `digit` is one of the three integers.
const IntegerLoops& IntegerLoopsFor(const Processor& processor, Digit digit);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_LOOPS_H_
