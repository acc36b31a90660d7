#ifndef GEARSHIFT_ENGINE_CPU_SAMPLING_FILTER_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SAMPLING_FILTER_SIMD_H_

#include <array>
#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/conv/window_simd.h"

// The two halves of a separable filter. The first combines whole input rows
// into one row for each output row, and the second filters along those rows.
namespace ge::cpu {

// The input rows of some consecutive output rows.
struct RowTaps {
  std::span<const Tap> of(int64_t row) const {
    return {taps + starts[row], taps + starts[row + 1]};
  }

  const Tap* taps;  // Their offsets count elements.
  const int64_t* starts;
  int64_t rows;
};

enum class RowCombination { kMax, kSum, kSumOfUint8, kSumOfInt8 };

// Combines `count` elements of the input rows into floats. A single row of
// floats with weight 1 is copied bit for bit.
struct CombinedRows {
  const void* in;
  const void* in_end;  // The end of the tensor.
  RowTaps taps;
  int64_t count;
  float* out;
  int64_t out_stride;
  // Unless it is null, this receives the address of each row. That lies in the
  // input if the row needs no work and a vector can be read after it.
  const float** sources;
};

// The rows that the second half reads, and those that it writes.
struct FilteredRows {
  std::span<const float* const> sources;
  int64_t count;  // The elements of an output row.
  float* out;
  int64_t out_stride;
};

// Where a vector of outputs finds its first taps in the source row.
struct ColumnGroup {
  int64_t start;
  int64_t vectors;  // How many they are spread over.
};

// The taps of an output are consecutive pixels. A pixel that fills a vector has
// a group of its own, with one weight for each tap. Smaller pixels are taken a
// vector of elements at a time, with a vector of weights for each tap.
struct ColumnTaps {
  int64_t pixel_size;
  int64_t taps;
  const ColumnGroup* groups;
  const int32_t* offsets;  // For small pixels, from the start of the group.
  const float* weights;    // Null if each output is a copy of its one tap.
};

struct FilterRoutines {
  std::array<void (*)(const CombinedRows&), 4> combine;  // By RowCombination.
  // May read up to a vector past the last tap.
  void (*resample)(const FilteredRows& rows, const ColumnTaps& columns);
  // Converts to int8 or uint8, with saturation. It truncates unless `rounds`.
  void (*narrow)(const float* in, int64_t count, bool is_signed, bool rounds,
                 uint8_t* out);
};

const FilterRoutines& FilterRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_FILTER_SIMD_H_
