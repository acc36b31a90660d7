#ifndef GEARSHIFT_ENGINE_CPU_ROWS_ROWS_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_ROWS_ROWS_SIMD_H_

#include <array>
#include <cstdint>

#include "base/isa.h"

namespace ge::cpu {

// The most columns that softmax_of_columns takes at a time.
inline constexpr int64_t kMaxSoftmaxColumns = 1024;

// Routines over contiguous rows of `count` floats. `out` may be `in`.
struct RowRoutines {
  void (*softmax)(const float* in, int64_t count, float* out);
  // Replaces `scores` with the unnormalised softmax of scale * scores + mask,
  // and returns the factor that normalises it. `mask` may be null. With
  // `hides`, a score whose mask is -inf gets no weight, even if it is NaN.
  float (*weigh_scores)(float scale, const float* mask, bool hides,
                        int64_t count, float* scores);
  // Zeroes the values whose byte in `keep` is 0.
  void (*select)(const uint8_t* keep, int64_t count, float* values);
  // sums += factor * in
  void (*add_scaled)(float factor, const float* in, int64_t count, float* sums);
  // Whether `rows` rows, `stride` apart, hold neither NaN nor an infinity.
  bool (*all_finite)(const float* in, int64_t rows, int64_t stride,
                     int64_t count);
  // The least and the greatest value. Both are NaN if any value is.
  std::array<float, 2> (*extremes)(const float* in, int64_t count);
  void (*scale)(float factor, int64_t count, float* values);
  void (*log_softmax)(const float* in, int64_t count, float* out);
  // Computes the softmax, or its logarithm, down each column of `rows` rows
  // that are `stride` apart.
  void (*softmax_of_columns)(const float* in, int64_t rows, int64_t stride,
                             int64_t count, bool log, float* out);
  // Computes a layer norm, or an RMS norm if `centre` is false. `scale` and
  // `bias` may be null.
  void (*normalize)(const float* in, const float* scale, const float* bias,
                    float epsilon, bool centre, int64_t count, float* out);
  // Computes one layer norm of `channels` rows together, with a scale and a
  // bias for each.
  void (*normalize_channels)(const float* in, const float* scale,
                             const float* bias, float epsilon, int64_t channels,
                             int64_t count, float* out);
};

const RowRoutines& RowRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ROWS_ROWS_SIMD_H_
