#ifndef GEARSHIFT_IR_OPS_RESIZE_H_
#define GEARSHIFT_IR_OPS_RESIZE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

enum class Interpolation { kNearest, kLinear, kCubic };

// The weight of a cell at `distance` from a sample, for kLinear and kCubic.
double InterpolationWeight(Interpolation mode, double cubic_coefficient,
                           double distance);

// How one axis is resampled: output i is the sum, over t below `taps`, of
// weights[i * taps + t] times the input at indices[i * taps + t].
struct AxisSamples {
  // Those that copy an axis.
  static AxisSamples Identity(int64_t extent);

  int64_t taps = 1;
  std::vector<int64_t> indices;  // All in range.
  std::vector<double> weights;   // A tap of weight 0 takes no part.
  // The outputs that take the fill value instead. Empty if there are none.
  std::vector<int64_t> outside;
};

// Resize(x, sizes, scales?, region?) resamples each of `axes` to its entry of
// `sizes`. The coordinates use `scales`, a float for each axis, or else the
// ratio of the extents. Only kNearest takes types other than floats.
//
// Unless there is a region, an axis that keeps its extent is copied: at a scale
// of 1, with antialias, or if all the axes keep theirs.
struct Resize {
  static constexpr OpTraits kTraits = {.name = "Resize",
                                       .min_operands = 2,
                                       .max_operands = 4,
                                       .shape_operands = 0b10};
  // Where output i lies among n inputs, at scale s and with m outputs.
  enum class Coordinates {
    kHalfPixel,           // (i + 0.5) / s - 0.5
    kHalfPixelCentered,   // The same, with the centres of the two aligned.
    kHalfPixelOrFirst,    // The same as kHalfPixel, but 0 if m is 1.
    kAlignCorners,        // i * (n - 1) / (m - 1)
    kAsymmetric,          // i / s
    kAsymmetricMidpoint,  // (i + 0.5) / s
    // Corners aligned with `region`: each axis's start, then each one's end, as
    // fractions of n - 1. Samples outside the input are `fill`.
    kRegion,
    kAlignScaledCorners,  // The name of kAlignCorners in some stored graphs.
  };
  // For kNearest. kUpIfShrinking rounds down where s is 1 or more.
  enum class Rounding { kHalfDown, kHalfUp, kDown, kUp, kUpIfShrinking };

  std::vector<int64_t> axes;
  Interpolation mode = Interpolation::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  Rounding rounding = Rounding::kHalfDown;
  double cubic_coefficient = -0.75;
  bool antialias = false;  // Widens the filter by 1 / s when shrinking.
  // Cells past the ends lose their weight instead of repeating the edge.
  bool exclude_outside = false;
  double fill = 0;
  // For kNearest with corners or an asymmetric mode: the position is a multiple
  // of a float32 step, which on a cell's edge may round otherwise than the
  // quotient.
  bool stepped = false;
  void Fields(AttributeVisitor& visit) {
    visit("axes", axes);
    visit("mode", mode, {"nearest", "linear", "cubic"});
    visit("coordinates", coordinates,
          {"half_pixel", "half_pixel_centered", "half_pixel_or_first",
           "align_corners", "asymmetric", "asymmetric_midpoint", "region",
           "align_scaled_corners"});
    visit("rounding", rounding,
          {"half_down", "half_up", "down", "up", "up_if_shrinking"});
    visit("cubic_coefficient", cubic_coefficient);
    visit("antialias", antialias);
    visit("exclude_outside", exclude_outside);
    visit("fill", fill);
    visit("stepped", stepped);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;

  // The operands' numbers for one axis. Both extents are positive.
  struct Axis {
    int64_t input;
    int64_t output;
    double scale = 0;  // 0 for output / input; otherwise positive and finite.
    double region_start = 0;
    double region_end = 1;
  };
  // The geometry of all the axes, for the reference and for kernels.
  absl::StatusOr<std::vector<AxisSamples>> Samples(
      std::span<const Axis> all) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_RESIZE_H_
