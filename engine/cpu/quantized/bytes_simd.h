#ifndef GEARSHIFT_ENGINE_CPU_QUANTIZED_BYTES_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_QUANTIZED_BYTES_SIMD_H_

#include <cstdint>

#include "base/isa.h"

// Routines on bytes. A word has 32 bits, as in a product. A plane is one
// channel block of an image, whose pixels have a byte for each lane.
namespace ge::cpu {

// Makes `count` words, where byte r of word i is in[r * stride + i] for each of
// at most four `rows`, and 0 for the others.
struct Interleaving {
  const uint8_t* in;
  int64_t stride;
  int64_t rows;
  int64_t count;
  int32_t* out;
};

// Packs columns of a row-major matrix in panels of signed bytes. Unsigned ones
// become 128 less.
struct BytePacking {
  const uint8_t* in;
  int64_t stride;
  bool is_signed;
  int64_t depth;
  int64_t columns;
  int64_t panel_width;
  int32_t* panels;
  int32_t* sums;  // Of each packed column, in whole vectors.
};

// Consecutive windows along one axis of a plane.
struct WindowRun {
  int64_t span() const {
    return (outputs - 1) * stride + (size - 1) * dilation + 1;
  }

  int64_t input;  // The plane's extent.
  int64_t size;
  int64_t stride;
  int64_t dilation;
  int64_t first;  // Where the first window starts, which may be in the padding.
  int64_t outputs;
};

// A depthwise convolution sums this many pixels at a time, even past the end of
// a row.
inline constexpr int64_t kDepthwisePixels = 8;

// A rectangle of the outputs of a depthwise convolution. The pixels above one
// another in a window are gathered in words, which one instruction multiplies.
struct DepthwiseBand {
  const uint8_t* plane;
  WindowRun y;
  WindowRun x;
  const uint8_t* padding;  // x.span() pixels that hold the input's zero point.
  // A vector of words for each group of filter rows, and each filter column.
  const int32_t* weights;
  const int32_t* weight_sums;
  // Room for x.span() vectors for each output row and group, and for
  // kDepthwisePixels * x.stride more.
  int32_t* words;
  // A vector for each output, and room for kDepthwisePixels more.
  int32_t* sums;
};

// Whole rows of the outputs of a MaxPool.
struct MaxPoolBand {
  const uint8_t* plane;
  WindowRun y;
  WindowRun x;
  bool is_signed;
  uint8_t* line;  // Room for x.span() pixels.
  uint8_t* out;
};

// out = (a - a_zero) * (b - b_zero), or the first factor alone if `b` is null.
struct Centering {
  const uint8_t* a;
  int32_t a_zero;
  const uint8_t* b;
  int32_t b_zero;
  int64_t count;
  int32_t* out;
};

struct ByteRoutines {
  void (*center)(const Centering& centering);
  void (*interleave)(const Interleaving& interleaving);
  void (*pack)(const BytePacking& packing);
  // A word holds two rows, in int16.
  void (*depthwise_in_halves)(const DepthwiseBand& band);
  // A word holds four rows, in bytes. It needs HasByteDots().
  void (*depthwise_in_bytes)(const DepthwiseBand& band);
  void (*max_pool)(const MaxPoolBand& band);
  // Sums each lane of at most 2^23 pixels.
  void (*sum_pixels)(const uint8_t* pixels, int64_t count, bool is_signed,
                     int32_t* sums);
};

const ByteRoutines& ByteRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_QUANTIZED_BYTES_SIMD_H_
