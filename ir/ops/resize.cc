#include "ir/ops/resize.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>
#include <vector>

#include "ir/ops/movement.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

template <typename Float>
Float ScaleOf(const Resize::Axis& axis) {
  return axis.scale != 0 ? axis.scale : Float(axis.output) / Float(axis.input);
}

template <typename Float>
Float Coordinate(Resize::Coordinates how, const Resize::Axis& axis, Float i) {
  using enum Resize::Coordinates;
  constexpr Float kHalf = 0.5;
  const Float scale = ScaleOf<Float>(axis);
  const Float inputs = axis.input;
  const Float outputs = axis.output;
  const Float start = axis.region_start;
  const Float end = axis.region_end;
  switch (how) {
    case kHalfPixelCentered:
      // As in ONNX Runtime, only the shift is rounded before the sum.
      return inputs / 2 * (1 - outputs / (scale * inputs)) + (i + 0.5) / scale -
             0.5;
    case kAlignCorners:
    case kAlignScaledCorners:
      return axis.output == 1 ? 0 : i * (inputs - 1) / (outputs - 1);
    case kAsymmetric:
      return i / scale;
    case kAsymmetricMidpoint:
      return (i + kHalf) / scale;
    case kRegion:
      if (axis.output == 1) return kHalf * (start + end) * (inputs - 1);
      return start * (inputs - 1) +
             i * (end - start) * (inputs - 1) / (outputs - 1);
    case kHalfPixelOrFirst:
      if (axis.output == 1) return 0;
      break;
    case kHalfPixel:
      break;
  }
  return (i + kHalf) / scale - kHalf;
}

float SteppedCoordinate(Resize::Coordinates how, const Resize::Axis& axis,
                        int64_t i) {
  const float position =
      static_cast<float>(i) +
      (how == Resize::Coordinates::kAsymmetricMidpoint ? 0.5f : 0);
  if (position == 0) return 0;
  const int64_t corner = how == Resize::Coordinates::kAlignCorners ? 1 : 0;
  const float step = axis.scale != 0 && corner == 0
                         ? static_cast<float>(1 / axis.scale)
                         : static_cast<float>(axis.input - corner) /
                               static_cast<float>(axis.output - corner);
  return step * position;
}

// The coordinate for kNearest, where the last bit can decide the cell. It is
// the float32 one that frameworks compute.
double NearestCoordinate(const Resize& op, const Resize::Axis& axis,
                         int64_t i) {
  if (op.stepped) return SteppedCoordinate(op.coordinates, axis, i);
  constexpr float kTieTolerance = 1e-6f;  // As in ONNX Runtime.
  const float x = Coordinate<float>(op.coordinates, axis, i);
  const float cell = std::floor(x);
  return std::abs(x - cell - 0.5f) <= kTieTolerance ? cell + 0.5 : x;
}

// The coordinate for the other modes, also in float32. One that is whole but
// for rounding is made so, or the sample would take a NaN from a neighbour of
// weight 0.
double InterpolatedCoordinate(const Resize& op, const Resize::Axis& axis,
                              int64_t i) {
  const double x = Coordinate<double>(op.coordinates, axis, i);
  const double cell = std::round(x);
  if (std::abs(x - cell) <= 16 * DBL_EPSILON * (std::abs(x) + 1)) return cell;
  return Coordinate<float>(op.coordinates, axis, i);
}

double RoundToCell(Resize::Rounding rounding, double x, bool shrinks) {
  using enum Resize::Rounding;
  if (rounding == kHalfDown) return std::ceil(x - 0.5);
  if (rounding == kHalfUp) return std::floor(x + 0.5);
  const bool up = rounding == kUp || (rounding == kUpIfShrinking && shrinks);
  return up ? std::ceil(x) : std::floor(x);
}

// Appends the taps of the sample at `x`, for a filter `width` times as wide as
// the plain one.
void AddTaps(const Resize& op, double x, double width, int64_t extent,
             AxisSamples& samples) {
  const int64_t first =
      static_cast<int64_t>(std::floor(x)) + 1 - samples.taps / 2;
  double total = 0;
  for (int64_t cell = first; cell < first + samples.taps; ++cell) {
    const int64_t index = std::clamp<int64_t>(cell, 0, extent - 1);
    const double weight =
        op.exclude_outside && index != cell
            ? 0
            : InterpolationWeight(op.mode, op.cubic_coefficient,
                                  (cell - x) / width);
    samples.indices.push_back(index);
    samples.weights.push_back(weight);
    total += weight;
  }
  if (total == 0 || (width == 1 && !op.exclude_outside)) return;
  for (double& weight : std::span(samples.weights).last(samples.taps))
    weight /= total;
}

// Refuses a scale so far below that of the extents that the samples would be
// out of all proportion to the tensors.
absl::Status CheckScale(const Resize& op, const Resize::Axis& axis) {
  constexpr double kMaxExcess = 64;
  const auto scale = ScaleOf<double>(axis);
  if (!op.antialias || axis.input == 0 ||
      axis.output <= kMaxExcess * (1 + axis.input * scale))
    return absl::OkStatus();
  return InvalidArgument("with antialias, the scale ", scale, " cannot take ",
                         axis.input, " cells to ", axis.output);
}

AxisSamples SamplesAlong(const Resize& op, const Resize::Axis& axis) {
  const bool nearest = op.mode == Interpolation::kNearest;
  const double last = axis.input - 1;
  const auto scale = ScaleOf<double>(axis);
  const double width =
      op.antialias ? std::clamp(1 / scale, 1.0, 2.0 * axis.input) : 1;
  const double radius = op.mode == Interpolation::kCubic ? 2 : 1;
  AxisSamples samples;
  if (!nearest)
    samples.taps = 2 * static_cast<int64_t>(std::ceil(radius * width));
  samples.indices.reserve(axis.output * samples.taps);
  samples.weights.reserve(axis.output * samples.taps);
  for (int64_t i = 0; i < axis.output; ++i) {
    double x = nearest ? NearestCoordinate(op, axis, i)
                       : InterpolatedCoordinate(op, axis, i);
    if (op.coordinates == Resize::Coordinates::kRegion) {
      // In float32, so that a region that ends at 1 ends on the last cell.
      const float rounded = Coordinate<float>(op.coordinates, axis, i);
      if (!(rounded >= 0 && rounded <= last)) samples.outside.push_back(i);
    }
    // Further out nothing changes. These also replace NaN.
    x = std::fmin(std::fmax(x, -samples.taps), last + samples.taps);
    if (nearest) {
      samples.indices.push_back(static_cast<int64_t>(
          std::clamp(RoundToCell(op.rounding, x, scale < 1), 0.0, last)));
      samples.weights.push_back(1);
    } else {
      AddTaps(op, x, width, axis.input, samples);
    }
  }
  return samples;
}

std::vector<double> Interpolate(const std::vector<double>& x,
                                const AroundAxis& shape, int64_t outputs,
                                const AxisSamples& samples) {
  std::vector<double> y(shape.outer * outputs * shape.inner);
  double* target = y.data();
  for (int64_t outer = 0; outer < shape.outer; ++outer) {
    const double* block = x.data() + outer * shape.extent * shape.inner;
    for (int64_t i = 0; i < outputs; ++i, target += shape.inner) {
      for (int64_t t = i * samples.taps; t < (i + 1) * samples.taps; ++t) {
        if (samples.weights[t] == 0) continue;
        AddProduct(&samples.weights[t],
                   block + samples.indices[t] * shape.inner, target, 1, 1,
                   shape.inner);
      }
    }
  }
  return y;
}

// One axis of `x`, resampled. Interpolated results stay in float64.
absl::StatusOr<Datum> Resample(const Datum& x, int64_t axis,
                               const AxisSamples& samples) {
  Extents dims = x.dims();
  dims[axis] = std::ssize(samples.indices) / samples.taps;
  if (samples.taps == 1) {
    const Data arguments = {x, MakeTensor({dims[axis]}, samples.indices)};
    GE_ASSIGN_OR_RETURN(const Data picked,
                        EvaluateOp(*MakeOp(Gather{axis}), arguments));
    return picked[0];
  }
  GE_ASSIGN_OR_RETURN(Datum y, AllocateTensor(DT_DOUBLE, dims));
  WriteTo(y, Interpolate(ReadAs<double>(x), AroundAxis(x.dims(), axis),
                         dims[axis], samples));
  return y;
}

// Rounds float64 to float32, so that a sum that is all but whole is not
// truncated to the integer below, and with `to_whole` on to an integer.
void RoundForBytes(bool to_whole, Datum& y) {
  std::vector<float> values = ReadAs<float>(y);
  if (to_whole) {
    for (float& value : values) value = std::nearbyint(value);
  }
  WriteTo(y, values);
}

void FillOutside(const Extents& outside, int64_t axis, double fill, Datum& y) {
  const AroundAxis shape(y.dims(), axis);
  const std::vector<double> run(outside.empty() ? 0 : shape.inner, fill);
  const int64_t bytes = shape.inner * ElementSize(y.dtype());
  for (const int64_t i : outside) {
    for (int64_t outer = 0; outer < shape.outer; ++outer) {
      CastElements(DT_DOUBLE, run.data(), y.dtype(),
                   y.mutable_bytes() + (outer * shape.extent + i) * bytes,
                   shape.inner);
    }
  }
}

}  // namespace

AxisSamples AxisSamples::Identity(int64_t extent) {
  AxisSamples samples = {.indices = Extents(extent),
                         .weights = std::vector<double>(extent, 1)};
  std::iota(samples.indices.begin(), samples.indices.end(), int64_t{0});
  return samples;
}

double InterpolationWeight(Interpolation mode, double cubic_coefficient,
                           double distance) {
  const double d = std::abs(distance);
  const double a = cubic_coefficient;
  if (mode == Interpolation::kLinear) return std::max(1 - d, 0.0);
  if (d < 1) return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0;
}

absl::StatusOr<std::vector<AxisSamples>> Resize::Samples(
    std::span<const Axis> all) const {
  const auto keeps_extent = [](const Axis& axis) {
    return axis.input == axis.output;
  };
  const bool keeps_shape = std::ranges::all_of(all, keeps_extent);
  std::vector<AxisSamples> samples;
  for (const Axis& axis : all) {
    GE_RETURN_IF_ERROR(CheckScale(*this, axis));
    const bool copies = coordinates != Coordinates::kRegion &&
                        keeps_extent(axis) &&
                        (keeps_shape || ScaleOf<double>(axis) == 1 ||
                         (antialias && mode != Interpolation::kNearest));
    samples.push_back(copies ? AxisSamples::Identity(axis.input)
                             : SamplesAlong(*this, axis));
  }
  return samples;
}

absl::StatusOr<std::vector<AxisSamples>> Resize::Samples(
    std::span<const int64_t> inputs, std::span<const int64_t> outputs,
    const std::vector<double>& scales, std::span<const double> region) const {
  std::vector<Axis> all;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Axis axis = {inputs[i], outputs[i]};
    if (!scales.empty()) {
      axis.scale = scales[i];
      if (!std::isfinite(axis.scale) || axis.scale <= 0) {
        return InvalidArgument("scales must be positive, got ",
                               FormatList(scales));
      }
    }
    if (!region.empty()) {
      axis.region_start = region[i];
      axis.region_end = region[inputs.size() + i];
    }
    all.push_back(axis);
  }
  return Samples(all);
}

absl::StatusOr<ValueType> Resize::Infer(const Operands& in) const {
  const int64_t count = std::ssize(axes);
  const bool of_bytes = in[0].dtype == DT_INT8 || in[0].dtype == DT_UINT8;
  if (mode != Interpolation::kNearest && !of_bytes) {
    GE_RETURN_IF_ERROR(RequireFloat(in[0], "an interpolated input"));
  }
  GE_ASSIGN_OR_RETURN(const Dims sizes, ReadInts(in[1], count, "sizes"));
  if (in.has(2)) GE_RETURN_IF_ERROR(RequireShape(in[2], {count}, "scales"));
  if (in.has(3))
    GE_RETURN_IF_ERROR(RequireShape(in[3], {2 * count}, "the region"));
  ValueType result = TensorLike(in[0]);
  if (!result.shape) return result;
  GE_ASSIGN_OR_RETURN(const Extents resized,
                      NormalizeAxes(axes, result.rank()));
  for (int64_t i = 0; i < count; ++i) (*result.shape)[resized[i]] = sizes[i];
  // An empty result needs no cell to read.
  const bool has_elements = Differ(result.ElementCount(), 0);
  for (int64_t i = 0; i < count; ++i) {
    const Dim extent = in[0].dim(resized[i]);
    if (IsNonNegative(-1 - sizes[i]) || (extent == 0 && has_elements)) {
      return InvalidArgument("cannot resize an extent of ", extent, " to ",
                             sizes[i]);
    }
  }
  return result;
}

absl::Status Resize::Reference(Arguments in, Results out) const {
  Extents inputs;
  for (const int64_t axis : axes) {
    inputs.push_back(in[0].dims()[FromStart(axis, in[0].rank())]);
  }
  GE_ASSIGN_OR_RETURN(const auto samples,
                      Samples(inputs, ReadAs<int64_t>(in[1]),
                              ReadAs<double>(in[2]), ReadAs<double>(in[3])));
  Datum y = in[0];
  for (size_t i = axes.size(); i-- > 0;) {
    GE_ASSIGN_OR_RETURN(y,
                        Resample(y, FromStart(axes[i], y.rank()), samples[i]));
  }
  if (y.dtype() == DT_DOUBLE && !IsFloat(out[0].dtype())) {
    RoundForBytes(antialias, y);
  }
  CastElements(y.dtype(), y.bytes(), out[0].dtype(), out[0].mutable_bytes(),
               y.count());
  for (size_t i = 0; i < axes.size(); ++i) {
    FillOutside(samples[i].outside, axes[i], fill, out[0]);
  }
  return absl::OkStatus();
}

void AddResizeOps(OpDefinitions& ops) { AddOps<Resize>(ops); }

// The reference goes axis by axis, through a tensor that may be larger than
// both the input and the result.
double Resize::FoldingWork(const Operands& in, const ValueType& result) const {
  double largest = 1;
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    largest *= std::max(
        {1.0, CountOrZero(in[0].dim(axis)), CountOrZero(result.dim(axis))});
  }
  double read = 0;
  for (size_t i = 0; i < in.size(); ++i) {
    if (in.has(i)) read += CountOrZero(in[i].ElementCount());
  }
  return read + largest;
}

Cuts Resize::ShardingCuts(const Node& node) const {
  return CutOtherAxes(node, axes, 1);
}

}  // namespace ge::ir
