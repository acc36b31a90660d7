#ifndef GEARSHIFT_ENGINE_CPU_PRODUCTS_BLOCK_QUANTIZED_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_BLOCK_QUANTIZED_SIMD_H_

#include <cstdint>

#include "base/isa.h"

namespace ge::cpu {

// The bits of a word, which holds consecutive weights of one column from its
// low end on.
inline constexpr int64_t kQuantizedWordBits = 16;

// So many rows can share the weights that are expanded in registers.
inline constexpr int64_t kMaxQuantizedRows = 4;

// The weights of ProductLoops::panel_width columns. Each array has rows of that
// width: one for each word, or for each block.
struct QuantizedPanel {
  const uint16_t* words;
  const float* scales;
  const float* zeros;
  int64_t zeros_stride;  // 0 if all blocks share one row.
  int64_t block_words;
};

struct QuantizedLoops {
  // Multiplies contiguous rows of A, each as long as `words` words, with the
  // panel. It stores `columns` results for each row.
  void (*multiply)(const QuantizedPanel& panel, int64_t words, const float* a,
                   int64_t rows, int64_t columns, float* c, int64_t c_stride);
  // Writes the real weights of the words [begin, end) as a panel of floats.
  void (*expand)(const QuantizedPanel& panel, int64_t begin, int64_t end,
                 float* out);
};

// `bits` is 2, 4 or 8.
const QuantizedLoops& QuantizedLoopsFor(Isa isa, int64_t bits);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_BLOCK_QUANTIZED_SIMD_H_
