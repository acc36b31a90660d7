#ifndef GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_LOOPS_H_
#define GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_LOOPS_H_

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

// A *run* is a row of 32-bit words of digits, or this many rows of floats.
inline constexpr int kHalfRunLength = 4;

// Consecutive runs lie in turn in so many distant *streams*, each of which goes
// on into the next panel. One core of a Zen 3 reads four streams from memory
// 1.3 times as fast as one. A group has as many runs as a digit has bits.
constexpr int StreamsFor(int64_t bits) { return bits < 4 ? 2 : 4; }

// The weights of the columns of kNarrowVectors vectors. Each array has rows of
// that width.
struct NarrowPanel {
  // The first run. A word has consecutive digits of its column from the low
  // end on. Floats have a row for each step along the inner dimension.
  const uint8_t* digits;
  int64_t stream_stride;  // In bytes.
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
  int64_t ahead;  // Each stream is prefetched this many bytes ahead.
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

struct IntegerLoops {
  int64_t tile_rows;
  int64_t group_bytes;  // For one group of a row of A, once it is quantised.
  // Quantises `rows` contiguous rows of `depth` floats. It writes the first
  // group of each row, then the second of each, and so on.
  void (*quantize)(const float* a, int64_t rows, int64_t depth, void* groups);
  // A block must be whole groups.
  void (*multiply)(const NarrowPanel& panel, const void* groups,
                   const NarrowTile& tile);
};

// `digit` is one of the three integers.
const IntegerLoops& IntegerLoopsFor(const Processor& processor, Digit digit);
// The Arm implementation of IntegerLoopsFor(). It exists only on Arm.
const IntegerLoops& NeonIntegerLoopsFor(const Processor& processor,
                                        Digit digit);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_LOOPS_H_
