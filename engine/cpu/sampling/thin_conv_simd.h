#ifndef GEARSHIFT_ENGINE_CPU_SAMPLING_THIN_CONV_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SAMPLING_THIN_CONV_SIMD_H_

#include <array>
#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/gemm/finish.h"

// Convolutions with too few channels in a group to be worth a product.
namespace ge::cpu {

inline constexpr int64_t kMaxThinChannels = 4;

// A part of one output row, in all the output channels of a group. The planes
// are plain.
struct ConvRow {
  const float* in;  // The first input row that the windows read.
  int64_t channels;
  int64_t plane_size;
  int64_t rows;  // Those of the windows that lie in the input.
  int64_t row_step;

  int64_t width;  // Of the input.
  int64_t start;  // Where the first window begins.
  int64_t size;
  int64_t stride;
  int64_t dilation;

  // [rows, channels, size, outputs], from the first row that is read.
  const float* filter;
  // Its bias is for each output channel, or else for each column.
  Finish finish;
  bool bias_is_for_columns;
  int64_t count;
  float* out;
  int64_t out_plane_size;
};

// The terms of one output of a transposed convolution along one axis. They
// start at these indices of the input and the filter.
struct TransposedTerms {
  int32_t input;
  int32_t tap;
  int32_t count;
};

// A part of one output row of a depthwise transposed convolution, in one
// channel block. Steps count floats.
struct TransposedRow {
  struct Steps {
    int64_t input;
    int64_t tap;
  };

  const float* in;      // The input row of the first term.
  const float* filter;  // The filter's row for that term.
  int64_t rows;
  Steps row_steps;
  std::span<const TransposedTerms> columns;
  Steps column_steps;
  Finish finish;
  float* out;
};

struct ThinConvRoutines {
  // By the number of output channels, less one.
  std::array<void (*)(const ConvRow& row), kMaxThinChannels> convolve;
  void (*spread)(const TransposedRow& row);
};

const ThinConvRoutines& ThinConvRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_THIN_CONV_SIMD_H_
