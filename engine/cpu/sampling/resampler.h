#ifndef GEARSHIFT_ENGINE_CPU_SAMPLING_RESAMPLER_H_
#define GEARSHIFT_ENGINE_CPU_SAMPLING_RESAMPLER_H_

#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sampling/row_schedule.h"
#include "ir/ops/resize.h"

namespace ge::cpu {

// The filter of an axis of `input` elements. All its outputs have equally many
// taps, which are neighbours.
AxisFilter FilterOfSamples(const ir::AxisSamples& samples, int64_t input);

struct Resampling {
  std::vector<AxisFilter> axes;  // Made by FilterOfSamples(), or copies.
  // float32, int8 or uint8. Any type will do if each output has one tap.
  DataType dtype;
  bool rounds;  // Whether bytes are rounded, rather than truncated.
};

// A launch that resamples a frame's first operand along every axis.
absl::StatusOr<Launch> BindResampling(Resampling resampling, Isa isa,
                                      const Blocking& blocking, int threads);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_RESAMPLER_H_
