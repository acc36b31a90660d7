#include "engine/kernel/epilogue.h"

#include <cmath>

#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/shape_utils.h"

namespace ge::engine {
namespace {

ir::Value* TermAddedBy(const ir::Node& node, const ir::Value& sum) {
  if (!node.Is<ir::Add>()) return nullptr;
  return node.operand(node.operand(0) == &sum ? 1 : 0);
}

}  // namespace

ir::Value* BiasAddedBy(const ir::Node& node, const ir::Value& sum,
                       int64_t column_axis) {
  ir::Value* term = TermAddedBy(node, sum);
  return term && IsPerColumn(*term, sum.type, column_axis) ? term : nullptr;
}

ir::Value* ResidualAddedBy(const ir::Node& node, const ir::Value& sum) {
  ir::Value* term = TermAddedBy(node, sum);
  const bool is_alike =
      term && ir::passes::SameShape(term->type, sum.type) &&
      term->type.storage.has_value() == sum.type.storage.has_value();
  return is_alike ? term : nullptr;
}

bool IsActivation(const ir::Node& node, const ir::Value& sum) {
  return node.op().traits().kind == ir::OpKind::kElementwise &&
         node.operands().size() == 1 &&
         node.result()->type.dtype == sum.type.dtype;
}

std::optional<Clamp> AsClamp(const ir::Op& op) {
  if (op.As<ir::Relu>()) return Clamp{0, INFINITY};
  const auto* clip = op.As<ir::Clip>();
  if (clip == nullptr || std::isunordered(clip->min, clip->max)) {
    return std::nullopt;
  }
  return Clamp{clip->min, clip->max};
}

bool IsPerColumn(const ir::Value& value, const ir::ValueType& sums,
                 int64_t column_axis) {
  const ir::Dim columns = sums.dim(column_axis);
  return value.type.shape && value.type.rank() <= sums.rank() &&
         value.type.dim(column_axis) == columns &&
         value.type.ElementCount() == columns;
}

}  // namespace ge::engine
