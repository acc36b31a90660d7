#include "ir/weights/matrix_use.h"

#include <memory>
#include <utility>

#include "ir/ops/contractions.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// Moves `use.source` back through casts and transposes.
void TraceBack(MatrixUse& use) {
  std::vector<DataType> roundings;
  while (const Node* node = use.source->producer()) {
    const auto* cast = node->As<Cast>();
    if (const auto* transpose = node->As<Transpose>()) {
      use.transposed ^= FromStart(transpose->perm[0], 2) == 1;
    } else if (!cast || !IsCommonFloat(node->operand(0)->type.dtype)) {
      break;
    } else if (IsHalf(cast->to)) {
      roundings.push_back(cast->to);
    }
    use.source = node->operand(0);
  }
  for (const DataType to : roundings) {
    use.rounded |= to != use.source->type.dtype;
  }
}

// Returns whether the rule changed `body`, which is then a new graph.
absl::StatusOr<bool> ApplyInBody(GraphPtr& body, const Rewriter::Rule& rule) {
  auto copy = std::make_shared<Graph>(body->Clone());
  Rewriter rewriter(*copy);
  GE_RETURN_IF_ERROR(ApplyInBodiesToo(rewriter, rule));
  if (rewriter.changed()) body = std::move(copy);
  return rewriter.changed();
}

// The op of `node` with rewritten bodies, or null if it stays as it is.
absl::StatusOr<OpPtr> WithRewrittenBodies(const Node& node,
                                          const Rewriter::Rule& rule) {
  if (node.Is<If>()) {
    If op = *node.As<If>();
    GE_ASSIGN_OR_RETURN(const bool first, ApplyInBody(op.then_body, rule));
    GE_ASSIGN_OR_RETURN(const bool second, ApplyInBody(op.else_body, rule));
    if (first || second) return MakeOp(op);
  } else if (node.Is<Loop>()) {
    Loop op = *node.As<Loop>();
    GE_ASSIGN_OR_RETURN(const bool changed, ApplyInBody(op.body, rule));
    if (changed) return MakeOp(op);
  }
  return OpPtr();
}

}  // namespace

bool IsCommonFloat(DataType dtype) {
  return dtype == DT_FLOAT || IsHalf(dtype);
}

std::optional<MatrixUse> MatrixUse::Of(const Node& node) {
  MatrixUse use;
  if (const auto* product = node.As<MatMul>()) {
    if (product->transpose_a) return std::nullopt;
    use = {.source = node.operand(1),
           .transposed = !product->transpose_b,
           .other = node.operand(0)};
  } else if (const auto* gather = node.As<Gather>()) {
    if (FromStart(gather->axis, 2) != 0) return std::nullopt;
    use = {
        .source = node.operand(0), .is_gather = true, .other = node.operand(1)};
  } else {
    return std::nullopt;
  }
  use.dtype = use.source->type.dtype;
  if (use.source->type.rank() != 2 || !IsCommonFloat(use.dtype)) {
    return std::nullopt;
  }
  TraceBack(use);
  return use;
}

Value* MatrixUse::Emit(Builder& b, const StoredMatrix& matrix,
                       bool quantize_input) const {
  return is_gather ? matrix.EmitGather(b, other, dtype)
                   : matrix.EmitProduct(b, other, quantize_input);
}

std::vector<const Graph*> BodiesOf(const Node& node) {
  if (const auto* op = node.As<If>()) {
    return {op->then_body.get(), op->else_body.get()};
  }
  if (const auto* op = node.As<Loop>()) return {op->body.get()};
  return {};
}

absl::Status ApplyInBodiesToo(Rewriter& rewriter, const Rewriter::Rule& rule) {
  absl::Status status;
  const auto descend = [&](Node& root, Rewriter& r) {
    const absl::StatusOr<OpPtr> op = WithRewrittenBodies(root, rule);
    status.Update(op.status());
    if (op.ok() && *op) r.Edit().SetOp(root, *op);
  };
  GE_RETURN_IF_ERROR(rewriter.Apply({rule, descend}));
  return status;
}

}  // namespace ge::ir
