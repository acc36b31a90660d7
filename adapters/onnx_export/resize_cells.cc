// Which cells a Resize reads, for those that ONNX's operator cannot express.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "adapters/node_context.h"
#include "adapters/onnx_export/resize.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/resize.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx_export {
namespace {

using Coordinates = ir::Resize::Coordinates;
using Rounding = ir::Resize::Rounding;

// The scale of each of the axes, where that is known.
std::optional<std::vector<double>> KnownScales(Context& n) {
  if (n.operand(kScales)) return KnownFloats(n.operand(kScales));
  std::vector<double> scales;
  for (const int64_t axis : n.op<ir::Resize>().axes) {
    const int64_t before = n.operand(0)->type.dim(axis).value();
    const int64_t after = n.result_type().dim(axis).value();
    if (before < 1 || after < 0) return std::nullopt;
    scales.push_back(static_cast<double>(after) / before);
  }
  return scales;
}

bool AllScales(Context& n, bool (*test)(double)) {
  const auto scales = KnownScales(n);
  return scales && std::ranges::all_of(*scales, test);
}

// A position that is halfway between two cells but for rounding is made so.
Value* SnapToTie(Context& n, Value* x) {
  constexpr float kTieTolerance = 1e-6F;
  Value* tie = emit::Add(n, n.Emit(ir::Floor{}, {x}), 0.5);
  Value* distance = n.Emit(ir::Abs{}, {emit::Sub(n, x, tie)});
  return emit::Where(n, emit::LessOrEqual(n, distance, kTieTolerance), tie, x);
}

Value* RoundToCells(Context& n, Rounding rounding, Value* x, Value* scale) {
  if (rounding == Rounding::kHalfDown) x = emit::Sub(n, x, 0.5);
  if (rounding == Rounding::kHalfUp) x = emit::Add(n, x, 0.5);
  Value* down = n.Emit(ir::Floor{}, {x});
  Value* up = n.Emit(ir::Ceil{}, {x});
  if (rounding == Rounding::kUpIfShrinking) {
    return emit::Where(n, emit::Less(n, scale, 1), up, down);
  }
  return rounding == Rounding::kHalfDown || rounding == Rounding::kUp ? up
                                                                      : down;
}

// One of the op's axes. All but `index` and `extent` are float32 scalars, since
// the last bit of ir/ops/resize.cc's arithmetic can decide.
struct Axis {
  Axis(Context& n, int64_t i)
      : index(n.op<ir::Resize>().axes[i]),
        extent(emit::Extent(n, n.operand(0), index)),
        inputs(n.As(DT_FLOAT, extent)),
        outputs(n.As(DT_FLOAT, emit::Gather(n, n.operand(kSizes), i))),
        scale(n.operand(kScales)
                  ? emit::Gather(n, n.As(DT_FLOAT, n.operand(kScales)), i)
                  : emit::Div(n, outputs, inputs)) {}

  int64_t index;
  Value* extent;
  Value* inputs;
  Value* outputs;
  Value* scale;
};

// Where the outputs with the numbers `x` lie among the inputs.
Value* Positions(Context& n, const Axis& axis, Value* x) {
  const auto& op = n.op<ir::Resize>();
  if (op.stepped && op.coordinates == Coordinates::kAlignCorners) {
    Value* gaps = emit::Max(n, emit::Sub(n, axis.outputs, 1), 1);
    return emit::Mul(n, x, emit::Div(n, emit::Sub(n, axis.inputs, 1), gaps));
  }
  if (op.coordinates != Coordinates::kAsymmetric) x = emit::Add(n, x, 0.5);
  if (op.stepped) {
    return emit::Mul(n, x,
                     n.operand(kScales)
                         ? emit::Div(n, 1, axis.scale)
                         : emit::Div(n, axis.inputs, axis.outputs));
  }
  x = emit::Div(n, x, axis.scale);
  switch (op.coordinates) {
    case Coordinates::kAsymmetric:
    case Coordinates::kAsymmetricMidpoint:
      return x;
    case Coordinates::kHalfPixel:
      return emit::Sub(n, x, 0.5);
    case Coordinates::kHalfPixelOrFirst:
      return emit::Where(n, emit::Equal(n, axis.outputs, 1), 0,
                         emit::Sub(n, x, 0.5));
    default:
      return n.Refuse(
          "ONNX has no such scales or rounding for these "
          "coordinates");
  }
}

// The cells of `y` at the whole `positions`. The edge repeats.
Value* Cells(Context& n, Value* y, const Axis& axis, Value* positions) {
  Value* cells = emit::Max(n, n.As(DT_INT64, positions), 0);
  return emit::Gather(n, y, emit::Min(n, cells, emit::Sub(n, axis.extent, 1)),
                      axis.index);
}

// The weights of the cells that are `d` away, all within or all beyond 1.
Value* Weights(Context& n, Value* d, bool is_near) {
  const auto& op = n.op<ir::Resize>();
  if (op.mode == ir::Interpolation::kLinear) return emit::Sub(n, 1, d);
  const double a = op.cubic_coefficient;
  const auto factors = is_near ? std::array{a + 2, -a - 3, 0.0, 1.0}
                               : std::array{a, -5 * a, 8 * a, -4 * a};
  Value* sum = n.Scalar(DT_FLOAT, factors[0]);
  for (const double factor : std::span(factors).subspan(1)) {
    sum = emit::Add(n, emit::Mul(n, sum, d), factor);
  }
  return sum;
}

Value* Interpolate(Context& n, Value* y, const Axis& axis, Value* positions) {
  const int radius =
      n.op<ir::Resize>().mode == ir::Interpolation::kCubic ? 2 : 1;
  const int64_t rank = n.RankOf(y);
  Value* below = n.Emit(ir::Floor{}, {positions});
  Value* sum = nullptr;
  for (int tap = 1 - radius; tap <= radius && n.ok(); ++tap) {
    Value* cells = emit::Add(n, below, tap);
    Value* distances = n.Emit(ir::Abs{}, {emit::Sub(n, cells, positions)});
    Value* weights = emit::AlongAxis(
        n, n.As(y->type.dtype, Weights(n, distances, tap == 0 || tap == 1)),
        ir::FromStart(axis.index, rank), rank);
    // A cell of weight 0 takes no part, even if it is infinite.
    Value* term = emit::Where(n, emit::Equal(n, weights, 0), 0,
                              emit::Mul(n, Cells(n, y, axis, cells), weights));
    sum = sum ? emit::Add(n, sum, term) : term;
  }
  return n.ok() ? sum : y;
}

}  // namespace

std::string_view NearestMode(Context& n) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  const auto& op = n.op<ir::Resize>();
  const auto is_power_of_two = [](double scale) {
    int exponent = 0;
    return std::frexp(scale, &exponent) == 0.5;
  };
  if (op.coordinates == Coordinates::kAsymmetricMidpoint ||
      (op.stepped && (op.coordinates != Coordinates::kAsymmetric ||
                      !AllScales(n, is_power_of_two)))) {
    return "";
  }
  if (op.rounding != Rounding::kUpIfShrinking) {
    return kNames[static_cast<int>(op.rounding)];
  }
  if (AllScales(n, [](double scale) { return scale >= 1; })) return "floor";
  return AllScales(n, [](double scale) { return scale <= 1; }) ? "ceil" : "";
}

Value* GatherCells(Context& n) {
  const auto& op = n.op<ir::Resize>();
  const bool is_nearest = op.mode == ir::Interpolation::kNearest;
  if (!is_nearest &&
      (op.antialias || op.exclude_outside || !IsFloat(n.dtype()))) {
    return n.Refuse("ONNX cannot take both its sizes and its scales");
  }
  Value* y = is_nearest ? n.operand(0) : emit::Widen(n, n.operand(0));
  Value* sizes = n.Int64s(n.operand(kSizes));
  Value* growth =
      n.Emit(ir::Abs{}, {emit::Sub(n, sizes, ResizedExtents(n, y))});
  Value* keeps_shape = emit::Equal(n, emit::Sum(n, growth, {0}), 0);
  for (int64_t i = 0; i < std::ssize(op.axes); ++i) {
    const Axis axis(n, i);
    Value* own = n.As(DT_FLOAT, emit::Iota(n, emit::Gather(n, sizes, i)));
    Value* x = Positions(n, axis, own);
    if (is_nearest) {
      x = RoundToCells(n, op.rounding, op.stepped ? x : SnapToTie(n, x),
                       axis.scale);
    }
    if (n.operand(kScales)) x = emit::Where(n, keeps_shape, own, x);
    y = is_nearest ? Cells(n, y, axis, x) : Interpolate(n, y, axis, x);
  }
  return n.As(n.dtype(), y);
}

}  // namespace ge::onnx_export
