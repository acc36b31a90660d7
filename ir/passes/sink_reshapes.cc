#include <algorithm>
#include <optional>

#include "ir/passes/passes.h"
#include "ir/passes/projection.h"
#include "ir/passes/shape_utils.h"
#include "ir/passes/sinking.h"

namespace ge::ir::passes {
namespace {

bool IsView(const Node& node) { return IsKind(&node, OpKind::kView); }

// What stands for `operand` on the other side of `view`, or null.
Value* BeforeView(Value* operand, const Node& view) {
  const ValueType& from = view.operand(0)->type;
  const ValueType& to = view.result()->type;
  const ValueType& type = operand->type;
  const Node* producer = operand->producer();
  if (producer == &view) return view.operand(0);
  if (IsKind(producer, OpKind::kView) && SameShape(type, to) &&
      SameShape(producer->operand(0)->type, from)) {
    return producer->operand(0);
  }
  if (!type.shape || type.rank() > std::min(from.rank(), to.rank())) {
    return type.rank() == 0 ? operand : nullptr;
  }
  // It may vary only along last axes that the view keeps.
  bool is_kept = true;
  for (int64_t axis = -1; axis >= -type.rank(); --axis) {
    is_kept &= from.dim(axis) == to.dim(axis);
    if (type.dim(axis) != 1 && !(is_kept && type.dim(axis) == to.dim(axis))) {
      return nullptr;
    }
  }
  return operand;
}

// f(view(a), view(b), scalar or row) => view(f(a, b, scalar or row))
void SinkViewPastElementwise(Node& root, Rewriter& rewriter) {
  if (!IsKind(&root, OpKind::kElementwise)) return;
  const auto found = std::ranges::find_if(root.operands(), [](const Value* v) {
    return v && IsKind(v->producer(), OpKind::kView) &&
           IsWorthSinking(*v->producer(), IsView);
  });
  if (found == root.operands().end()) return;
  const Node& view = *(*found)->producer();
  Values operands = root.operands();
  for (Value*& operand : operands) {
    if (operand && !(operand = BeforeView(operand, view))) return;
  }
  Builder& b = rewriter.builder();
  Values view_operands = view.operands();
  view_operands[0] = b.EmitAll(root.shared_op(), operands)[0];
  rewriter.Replace(b.EmitAll(view.shared_op(), view_operands));
}

// Unflatten(Project(Flatten(x))) => Project(x), so that what follows can be the
// product's epilogue. Any pair of views does, if the second keeps the last
// axis.
void HoistViewPastProjection(Node& root, Rewriter& rewriter) {
  if (!IsView(root) || !root.operand(0)->sole_consumer()) return;
  const ValueType& type = root.result()->type;
  std::optional<Projection> projection = Projection::Of(root.operand(0));
  if (!projection || !IsKind(projection->x->producer(), OpKind::kView) ||
      type.rank() < 2 || type.dim(-1) != root.operand(0)->type.dim(-1) ||
      type.dim(-1).value() <= 0) {
    return;
  }
  Dims shape = *type.shape;
  shape.back() = projection->x->type.dim(-1);
  projection->x = EmitReshape(rewriter, projection->x, shape);
  rewriter.Replace(projection->Emit(rewriter));
}

}  // namespace

absl::Status SinkReshapes(Rewriter& rewriter) {
  return rewriter.Apply(
      {MergeRearrangements, SinkViewPastElementwise, HoistViewPastProjection});
}

}  // namespace ge::ir::passes
