#include "adapters/shared_lowerings.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "ir/ops/activations.h"
#include "ir/ops/assertion.h"
#include "ir/ops/searching.h"

namespace ge {
namespace {

using ir::Value;
namespace emit = ir::emit;

struct Fraction {
  int64_t numerator;
  int64_t denominator;
};

// A fraction that gives what floor(extent * scale) does in float32. Shape rules
// can follow integer arithmetic, so the result's extents stay symbolic.
std::optional<Fraction> AsFraction(float scale) {
  constexpr int64_t kMaxDenominator = 1024;
  constexpr int64_t kCheckedExtents = 1 << 14;
  if (!(scale > 0 && scale <= kMaxDenominator)) return std::nullopt;
  for (int64_t denominator = 1; denominator <= kMaxDenominator; ++denominator) {
    const int64_t numerator = std::llround(double{scale} * denominator);
    if (static_cast<float>(numerator) / denominator != scale) continue;
    for (int64_t extent = 1; extent <= kCheckedExtents; ++extent) {
      if (static_cast<int64_t>(extent * scale) !=
          extent * numerator / denominator) {
        return std::nullopt;
      }
    }
    return Fraction{numerator, denominator};
  }
  return std::nullopt;
}

}  // namespace

Value* Folded(ir::Builder& b, Value* value) {
  const std::optional<GeTensor> known = KnownTensor(value);
  return known && !value->constant() ? b.Constant(*known) : value;
}

Value* ScaledExtents(ir::Builder& b, Value* x, const emit::Axes& axes,
                     Value* scales) {
  const auto known = KnownFloats(scales);
  emit::IntList sizes;
  for (size_t i = 0; i < axes.size(); ++i) {
    Value* extent = emit::Extent(b, x, axes[i]);
    const auto fraction =
        known && i < known->size() ? AsFraction((*known)[i]) : std::nullopt;
    if (fraction) {
      sizes.emplace_back(emit::Div(b, emit::Mul(b, extent, fraction->numerator),
                                   fraction->denominator));
    } else {
      Value* scale = emit::Gather(b, scales, i);
      Value* product = emit::Mul(b, emit::Cast(b, extent, DT_FLOAT), scale);
      sizes.emplace_back(Folded(b, emit::Cast(b, product, DT_INT64)));
    }
  }
  return emit::Ints(b, sizes);
}

Value* Checked(ir::Builder& b, Value* x, Value* holds,
               std::string_view message) {
  const auto known = KnownInts(holds);
  if (known && std::ranges::count(*known, 0) == 0) return x;
  return b.Emit(ir::Assert{std::string(message)}, {x, holds});
}

Value* ScaledProduct(ir::Builder& b, const ir::MatMul& product, Value* x,
                     Value* y, double alpha) {
  if (alpha == 1) return b.Emit(product, {x, y});
  Value* wide = b.Emit(product, {emit::Widen(b, x), emit::Widen(b, y)});
  return emit::Cast(b, emit::Mul(b, wide, alpha), x->type.dtype);
}

Value* FoldToMatrix(NodeContext& n, Value* x, int64_t axis) {
  if (x->type.shape && axis != x->type.rank()) {
    n.ResolveAxis(axis, x->type.rank());
  }
  return emit::Reshape(n, x,
                       {emit::Count(n, x, 0, axis), emit::Count(n, x, axis)});
}

Value* SqueezeOnesAtRunTime(ir::Builder& b, Value* x, Value* candidates) {
  Value* shape = emit::Shape(b, x);
  Value* goes =
      emit::And(b, emit::Equal(b, shape, 1), emit::Equal(b, candidates, 1));
  Value* kept = b.Emit(ir::NonZero{}, {b.Emit(ir::Not{}, {goes})});
  return emit::Reshape(b, x,
                       {emit::Gather(b, shape, emit::Squeeze(b, kept, {0}))});
}

// Each axis that is repeated gets one of 1 before it, which is expanded.
Value* TileOf(ir::Builder& b, Value* x, Value* repeats, int64_t rank) {
  emit::Axes added;
  emit::IntList expanded;
  bool broadcasts = x->type.rank() == rank;  // It repeats only extents of 1.
  for (int64_t axis = 0; axis < rank; ++axis) {
    Value* count = emit::Gather(b, repeats, axis);
    if (KnownInt(count) != 1) {
      added.push_back(std::ssize(expanded));
      expanded.emplace_back(count);
      broadcasts &= x->type.dim(axis) == 1;
    }
    expanded.emplace_back(1);
  }
  if (added.empty()) return x;
  if (broadcasts) return emit::Expand(b, x, {repeats});
  Value* tiles = emit::Expand(b, emit::Unsqueeze(b, x, added), expanded);
  return emit::Reshape(b, tiles, {emit::Mul(b, emit::Shape(b, x), repeats)});
}

Value* DepthToSpaceOf(ir::Builder& b, Value* x, int64_t size,
                      bool channels_slowest) {
  Value* batch = emit::Extent(b, x, 0);
  Value* depth = emit::Div(b, emit::Extent(b, x, 1), size * size);
  Value* height = emit::Extent(b, x, 2);
  Value* width = emit::Extent(b, x, 3);
  Value* y = nullptr;
  if (channels_slowest) {
    y = emit::Reshape(b, x, {batch, depth, size, size, height, width});
    y = emit::Transpose(b, y, {0, 1, 4, 2, 5, 3});
  } else {
    y = emit::Reshape(b, x, {batch, size, size, depth, height, width});
    y = emit::Transpose(b, y, {0, 3, 4, 1, 5, 2});
  }
  return emit::Reshape(
      b, y,
      {batch, depth, emit::Mul(b, height, size), emit::Mul(b, width, size)});
}

Value* ClipBetween(ir::Builder& b, Value* x, Value* low, Value* high) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::optional<double> min = low ? KnownFloat(low) : -kInfinity;
  const std::optional<double> max = high ? KnownFloat(high) : kInfinity;
  if (min && max && IsFloat(x->type.dtype)) {
    return b.Emit(ir::Clip{.min = *min, .max = *max}, {x});
  }
  const auto scalar = [&](Value* bound) {
    return bound->type.rank() == 0 ? bound : emit::Reshape(b, bound, {});
  };
  if (low) x = emit::Max(b, x, scalar(low));
  return high ? emit::Min(b, x, scalar(high)) : x;
}

Value* SwishOf(ir::Builder& b, Value* x, double beta) {
  if (beta == 1) return b.Emit(ir::Silu{}, {x});
  return emit::Mul(b, x, b.Emit(ir::Sigmoid{}, {emit::Mul(b, x, beta)}));
}

}  // namespace ge
