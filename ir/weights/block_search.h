#ifndef GEARSHIFT_IR_WEIGHTS_BLOCK_SEARCH_H_
#define GEARSHIFT_IR_WEIGHTS_BLOCK_SEARCH_H_

#include <array>
#include <cstdint>

#include "base/isa.h"

// The search for the scale that gives a block of weights the least error.
namespace ge::ir {

// Blocks that are searched side by side. Each array has an entry for each.
struct BlockBatch {
  static constexpr int64_t kLength = 32;
  static constexpr int64_t kCount = 16;
  template <typename T>
  using Lanes = std::array<T, kCount>;

  alignas(64) std::array<Lanes<float>, kLength> weights;

  // The results. A block's largest magnitude is not finite unless all of the
  // block is. Its numbers are packed into the first `bits` words.
  alignas(64) Lanes<float> largest;
  alignas(64) Lanes<float> scales;
  alignas(64) std::array<Lanes<uint32_t>, 8> words;
};

// `bits` is 4 or 8. With `half_scales`, float16 holds each scale exactly,
// unless it overflows.
void SearchBlocks(BlockBatch& batch, int bits, bool half_scales, Isa isa);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_BLOCK_SEARCH_H_
