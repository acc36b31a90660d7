#ifndef GEARSHIFT_ENGINE_CPU_SAMPLING_ROW_SCHEDULE_H_
#define GEARSHIFT_ENGINE_CPU_SAMPLING_ROW_SCHEDULE_H_

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sampling/filter_simd.h"
#include "engine/cpu/sampling/sampling.h"

namespace ge::cpu {

// What a separable filter does along one axis.
struct AxisFilter {
  static AxisFilter Copy(int64_t extent) { return {extent, extent}; }
  bool copies() const { return reaches.empty(); }
  // Whether each output is one of the inputs.
  bool only_moves() const;

  int64_t input;
  int64_t output;
  int64_t step = 1;            // Between the inputs of one output.
  int64_t taps = 1;            // The largest count.
  std::vector<Reach> reaches;  // For each output.
  // For each output, a weight for each of `taps`, or one that they all share.
  // A tap of weight 0 takes no part.
  std::vector<float> weights;
};

// A part of a row of the result, and the part of the input rows that it reads.
struct RowPart {
  Range out;
  Range in;
};

// How many outputs of a row make a part, if each brings `inputs` new input
// elements with it. That is a multiple of `grain`.
int64_t OutputsInPart(double inputs, int64_t grain, const Blocking& blocking);

// Cuts the rows of a separable filter into bands that fit the L1 cache, and
// finds the input rows that each output row reads.
class RowSchedule {
 public:
  struct Band {
    int64_t first_row;
    RowTaps taps;
    size_t part;
    // Scratch memory. The first two have a row for each of the band's, as long
    // as the part of the input and that of the result.
    float* combined;
    float* filtered;
    const float** sources;
  };

  // `axes` are those before the row, which has `row_size` input elements. An
  // element of the result takes `column_taps` of them.
  RowSchedule(std::vector<AxisFilter> axes, int64_t row_size,
              std::vector<RowPart> parts, int64_t column_taps,
              const Blocking& blocking, int threads);

  const RowPart& part(const Band& band) const { return parts_[band.part]; }
  int64_t scratch_bytes() const { return threads_ * worker_bytes_; }

  void Run(const Frame& frame,
           absl::FunctionRef<void(const Band&)> filter) const;

 private:
  // Lists the taps of all axes but the last, and returns their number.
  int64_t FindPlanes(int64_t plane, Tap* taps) const;
  void RunRows(Range rows, size_t part, uint8_t* scratch,
               absl::FunctionRef<void(const Band&)> filter) const;

  std::vector<AxisFilter> axes_;
  int64_t row_size_;
  std::vector<RowPart> parts_;
  int64_t threads_;
  int64_t rows_ = 1;
  int64_t row_taps_ = 1;  // The most that a row has.
  int64_t band_rows_;
  int64_t row_blocks_;
  int64_t work_;
  int64_t combined_floats_;
  int64_t filtered_floats_;
  int64_t worker_bytes_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_ROW_SCHEDULE_H_
