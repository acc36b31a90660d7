#ifndef GEARSHIFT_ENGINE_CPU_CONV_POINTWISE_H_
#define GEARSHIFT_ENGINE_CPU_CONV_POINTWISE_H_

#include <cstdint>
#include <vector>

#include "engine/cpu/conv/convolution.h"

// A 1x1 convolution as a part of a larger step.
namespace ge::cpu {

// Whether `step` has one convolution, a float one on channel blocks.
bool IsBlockedConv(const ir::Node& step);
// Whether that convolution is one that BoundPointwise takes.
bool IsPointwise(const ir::Node& step);

// Some pixels of each plane of an image.
struct Planes {
  float* start;
  int64_t stride;
};

// Convolves up to `capacity` pixels at a time, from planes of `plane_pixels`.
class BoundPointwise {
 public:
  // It refers to the first two.
  BoundPointwise(const Convolution& conv, const Microkernel& microkernel,
                 int64_t plane_pixels, int64_t capacity);

  int64_t scratch_floats() const {
    return conv_.pairing ? capacity_ * conv_.pairing->row_size()
                         : blocks_ * packed_plane_;
  }
  Range all_panels() const {
    return {0, CeilDiv(conv_.output_channels(), microkernel_.panel_width)};
  }

  // `offset` is that of `out` in the step's result, if it is there.
  void Run(const Frame& frame, Planes in, int64_t pixels, Range panels,
           Planes out, int64_t offset, float* scratch) const;

 private:
  const Convolution& conv_;
  const Microkernel& microkernel_;
  int64_t capacity_;
  int64_t pixel_;  // In words.
  int64_t blocks_;
  int64_t packed_plane_;
  std::vector<GemmSegment> segments_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_POINTWISE_H_
