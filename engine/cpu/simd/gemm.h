#ifndef GEARSHIFT_ENGINE_CPU_SIMD_GEMM_H_
#define GEARSHIFT_ENGINE_CPU_SIMD_GEMM_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/simd/finish.h"

namespace ge::cpu {

// How two 32-bit words are multiplied. A word holds one, two or four
// consecutive elements of the inner dimension, and is typed as a float whatever
// it holds, so that one loop nest serves all.
enum class Dot {
  kFloat,
  kSparseFloat,   // Slower: kFiller in B adds nothing, even where A is NaN.
  kBfloat16,      // Sums are floats.
  kBytes,         // Unsigned in A and signed in B. Sums are int32.
  kWidenedBytes,  // The same, for processors without such an instruction.
};

// What stands where a filter has no weight. Weights that are zero are then +0.
inline constexpr float kFiller = -0.0F;

constexpr bool IsOfBytes(Dot dot) { return dot >= Dot::kBytes; }
constexpr int64_t ElementsPerWord(Dot dot) {
  return IsOfBytes(dot) ? 4 : dot == Dot::kBfloat16 ? 2 : 1;
}

// A run of the inner dimension that is contiguous in every row of A. A matrix
// has one; a convolution has one for each filter row and channel block.
struct GemmSegment {
  int64_t a_offset;  // From the start of the row.
  int64_t b_row;
  int64_t length;
};

// C = finish(A B) for one panel of B's columns. Strides and lengths count
// words.
struct GemmPanel {
  int64_t rows = 0;
  int64_t columns = 0;  // At most PanelWidthOf(isa).
  std::span<const GemmSegment> segments;

  // Row r starts at a + a_offsets[r], or without those at a + r * a_stride.
  const float* a = nullptr;
  const int64_t* a_offsets = nullptr;
  int64_t a_stride = 0;
  // Unless it is 0, what lies this far after each segment is prefetched.
  int64_t a_ahead = 0;
  // Each row is readable in whole vectors.
  const float* b = nullptr;
  int64_t b_stride = 0;
  // Vector v of row r goes to c + r * c_row_stride + v * c_vector_stride.
  float* c = nullptr;
  int64_t c_row_stride = 0;
  int64_t c_vector_stride = 0;
  Finish finish;
  const Requantization* requantization = nullptr;  // For products of bytes.

  // The weights that come next. They are fetched evenly during this panel, so
  // that memory and arithmetic overlap.
  std::span<const float> upcoming;
};

// Whether this processor has `dot` among the instructions of `isa`.
bool HasDot(Isa isa, Dot dot);

using GemmFunction = void (*)(const GemmPanel& panel);
// The processor must have `dot`.
GemmFunction GemmFunctionFor(Isa isa, Dot dot = Dot::kFloat);

// Rounds `rows` rows of `count` floats to bfloat16, and fills each row's last
// word with zero. `out` may be `in` if its rows start no later. It needs
// Dot::kBfloat16.
struct Narrowing {
  const float* in;
  int64_t in_stride;
  int64_t rows;
  int64_t count;
  float* out;
  int64_t out_stride;
};
void Narrow(const Narrowing& narrowing);

// Rounds a matrix to bfloat16 in the form of B: each word of an output row has
// the elements of two rows. Rows are read and written in whole vectors.
void NarrowRowPairs(const Narrowing& narrowing);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_GEMM_H_
