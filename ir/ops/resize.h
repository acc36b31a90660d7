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
  // Returns the samples that copy an axis unchanged.
  static AxisSamples Identity(int64_t extent);

  int64_t taps = 1;
  std::vector<int64_t> indices;  // All in range.
  std::vector<double> weights;   // A tap of weight 0 takes no part.
  // The outputs that take the fill value instead. Empty if there are none.
  std::vector<int64_t> outside;
};

struct Resize {
  static constexpr OpTraits kTraits = {
      .name = "Resize",
      .operands = "x, sizes, scales?, region?",
      .meaning =
          "Resamples each of the `axes` of `x` to its entry in the integer "
          "vector `sizes`. The float vector `scales` holds the scale s of each "
          "of those axes, which is otherwise the new extent over the old. "
          "Unless `coordinates` is `region`, an axis that keeps its extent is "
          "copied if its scale is 1, if it is interpolated with `antialias`, "
          "or if all the axes keep theirs.",
      .shape_operands = 0b10,
      .folding = Folding::kEstimated,
      .keeps_axes = true,
  };
  enum class Coordinates {
    kHalfPixel,
    kHalfPixelCentered,
    kHalfPixelOrFirst,
    kAlignCorners,
    kAsymmetric,
    kAsymmetricMidpoint,
    kRegion,
    kAlignScaledCorners,
  };
  enum class Rounding { kHalfDown, kHalfUp, kDown, kUp, kUpIfShrinking };

  std::vector<int64_t> axes;
  Interpolation mode = Interpolation::kNearest;
  Coordinates coordinates = Coordinates::kHalfPixel;
  Rounding rounding = Rounding::kHalfDown;
  double cubic_coefficient = -0.75;
  bool antialias = false;
  bool exclude_outside = false;
  double fill = 0;
  bool stepped = false;
  void Fields(AttributeVisitor& visit) {
    visit("axes", axes, "The axes that are resampled.");
    visit("mode", mode, {"nearest", "linear", "cubic"},
          "How a sample is interpolated. `nearest` takes any data type. The "
          "others take floats, int8 and uint8. "
          "They round bytes with `antialias`, and otherwise truncate them.");
    visit("coordinates", coordinates,
          {"half_pixel", "half_pixel_centered", "half_pixel_or_first",
           "align_corners", "asymmetric", "asymmetric_midpoint", "region",
           "align_scaled_corners"},
          "Where output i of m lies among the n inputs. `half_pixel` is `(i + "
          "0.5) / s - 0.5`; `half_pixel_centered` shifts that so that the "
          "centres of input and output meet, and `half_pixel_or_first` gives 0 "
          "instead if m is 1. `align_corners` is `i * (n - 1) / (m - 1)`, and "
          "`align_scaled_corners` is its name in some stored graphs. "
          "`asymmetric` is `i / s`, and `asymmetric_midpoint` is `(i + 0.5) / "
          "s`. `region` aligns the corners with the operand `region`, which "
          "holds the start of each axis and then the end of each, as fractions "
          "of n - 1.");
    visit("rounding", rounding,
          {"half_down", "half_up", "down", "up", "up_if_shrinking"},
          "How `nearest` rounds a position. The first two choices go to the "
          "nearest element and say where ties go. `up_if_shrinking` rounds up "
          "if s is below 1, and otherwise down.");
    visit("cubic_coefficient", cubic_coefficient,
          "The parameter of the cubic filter.");
    visit("antialias", antialias,
          "Widens the linear or cubic filter by `1 / s` when shrinking.");
    visit("exclude_outside", exclude_outside,
          "Gives no weight to positions beyond the ends, instead of repeating "
          "the edge.");
    visit("fill", fill,
          "The value of samples that `region` puts outside the input.");
    visit("stepped", stepped,
          "Computes the position for `nearest` as a multiple of a float32 "
          "step, which can round differently from the quotient at the edge of "
          "a pixel. It is for `align_corners` and the two asymmetric choices.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  double FoldingWork(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;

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
  // The same for the extents of the `axes` before and after, and the numbers
  // of the last two operands, which are empty if absent.
  absl::StatusOr<std::vector<AxisSamples>> Samples(
      std::span<const int64_t> inputs, std::span<const int64_t> outputs,
      const std::vector<double>& scales, std::span<const double> region) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_RESIZE_H_
