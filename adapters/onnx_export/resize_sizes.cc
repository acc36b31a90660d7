// Tells whether a Resize's sizes follow from its scales.

#include <optional>
#include <utility>

#include "adapters/node_context.h"
#include "adapters/onnx_export/resize.h"
#include "adapters/shared_lowerings.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/resize.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"
#include "ir/passes/pattern.h"

namespace ge::onnx_export {
namespace {

using ir::Is;

// Where element `index` of a vector was before it was moved there.
std::pair<Value*, int64_t> OriginOf(Value* vector, int64_t index) {
  while (const ir::Node* node = vector->producer()) {
    if (IsNonNegative(index - vector->type.ElementCount())) break;
    Value* first = node->operand(0);
    if (node->op().traits().kind == ir::OpKind::kView) {
      vector = first;
    } else if (node->Is<ir::Gather>() && first->type.rank() == 1 &&
               first->type.StaticShape() &&
               emit::ConstantInts(node->operand(1))) {
      index = ir::FromStart((*emit::ConstantInts(node->operand(1)))[index],
                            first->type.dim(0).value());
      if (index < 0 || index >= first->type.dim(0).value()) break;
      vector = first;
    } else if (node->Is<ir::Concat>() && vector->type.rank() == 1) {
      for (Value* part : node->operands()) {
        const int64_t length = part->type.dim(0).value();
        if (length < 0) return {vector, index};
        if (index < length) {
          vector = part;
          break;
        }
        index -= length;
      }
    } else {
      break;
    }
  }
  return {vector, index};
}

// Whether the float `value` is the extent of `x` along `axis`.
bool IsExtentOf(Value* value, Value* x, int64_t axis) {
  const ir::Dim extent = x->type.dim(axis);
  if (extent.is_constant()) return KnownFloat(value) == extent.value();
  Value* count = nullptr;
  if (!Matches(value, Is<ir::Cast>({&count}))) return false;
  if (count->type.elements == ir::Dims{extent}) return true;
  const auto [shape, index] = OriginOf(count, 0);
  return Matches(shape, Is<ir::ShapeOf>({&x})) &&
         index == ir::FromStart(axis, x->type.rank());
}

}  // namespace

bool IsScaledExtent(Context& n, int64_t i) {
  Value* x = n.operand(0);
  Value* scales = n.operand(kScales);
  const int64_t axis = n.op<ir::Resize>().axes[i];
  const auto known = KnownFloats(scales);
  const std::optional<ir::Dims>& sizes = n.operand(kSizes)->type.elements;
  if (known && sizes && !(*sizes)[i].is_unknown()) {
    const ir::ValueType& scaled =
        ScaledExtents(n, x, {axis}, emit::Gather(n, scales, n.Ints({i})))->type;
    return scaled.elements && scaled.elements->front() == (*sizes)[i];
  }
  const auto is_scale = [&](Value* value) {
    return known ? KnownFloat(value) == (*known)[i]
                 : OriginOf(value, 0) == OriginOf(scales, i);
  };
  Value* real = nullptr;
  if (!Matches(OriginOf(n.operand(kSizes), i).first, Is<ir::Cast>({&real})) ||
      real->type.ElementCount() != 1) {
    return false;
  }
  if (x->type.dim(axis) == 1 && is_scale(real)) return true;
  Value* a = nullptr;
  Value* b = nullptr;
  return Matches(real, Is<ir::Mul>({&a, &b})) &&
         ((IsExtentOf(a, x, axis) && is_scale(b)) ||
          (IsExtentOf(b, x, axis) && is_scale(a)));
}

}  // namespace ge::onnx_export
