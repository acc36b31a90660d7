// Which cell a Resize in the mode `nearest` reads.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "adapters/node_context.h"
#include "adapters/onnx_export/resize.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/resize.h"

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

// The cell that each output along the ith axis reads. The arithmetic is that of
// ir/ops/resize.cc, in float32, since its last bit can decide.
Value* NearestCells(Context& n, int64_t i) {
  const auto& op = n.op<ir::Resize>();
  Value* extent = emit::Extent(n, n.operand(0), op.axes[i]);
  Value* size = emit::Gather(n, n.Int64s(n.operand(kSizes)), i);
  Value* given = n.As(DT_FLOAT, n.operand(kScales));
  Value* inputs = n.As(DT_FLOAT, extent);
  Value* outputs = n.As(DT_FLOAT, size);
  Value* scale =
      given ? emit::Gather(n, given, i) : emit::Div(n, outputs, inputs);
  Value* x = n.As(DT_FLOAT, emit::Iota(n, size));
  if (op.coordinates == Coordinates::kAsymmetricMidpoint) {
    x = emit::Add(n, x, 0.5);
  }
  if (!op.stepped) {
    x = SnapToTie(n, emit::Div(n, x, scale));
  } else if (op.coordinates == Coordinates::kAlignCorners) {
    Value* gaps = emit::Max(n, emit::Sub(n, outputs, 1), 1);
    x = emit::Mul(n, x, emit::Div(n, emit::Sub(n, inputs, 1), gaps));
  } else {
    x = emit::Mul(
        n, x, given ? emit::Div(n, 1, scale) : emit::Div(n, inputs, outputs));
  }
  Value* cells = n.As(DT_INT64, RoundToCells(n, op.rounding, x, scale));
  return emit::Min(n, cells, emit::Sub(n, extent, 1));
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

Value* GatherNearestCells(Context& n) {
  const auto& op = n.op<ir::Resize>();
  if (!op.stepped && op.coordinates != Coordinates::kAsymmetric &&
      op.coordinates != Coordinates::kAsymmetricMidpoint) {
    return n.Refuse("ONNX has no such rounding for these coordinates");
  }
  Value* y = n.operand(0);
  Value* sizes = n.Int64s(n.operand(kSizes));
  Value* growth =
      n.Emit(ir::Abs{}, {emit::Sub(n, sizes, ResizedExtents(n, y))});
  Value* keeps_shape = emit::Equal(n, emit::Sum(n, growth, {0}), 0);
  for (int64_t i = 0; i < std::ssize(op.axes); ++i) {
    Value* cells = NearestCells(n, i);
    if (n.operand(kScales)) {
      cells = emit::Where(n, keeps_shape,
                          emit::Iota(n, emit::Gather(n, sizes, i)), cells);
    }
    y = emit::Gather(n, y, cells, op.axes[i]);
  }
  return y;
}

}  // namespace ge::onnx_export
