#include "engine/inspect/logical_form.h"

#include <memory>
#include <utility>

#include "formats/tensor_conversion.h"
#include "ir/evaluate.h"
#include "ir/ops/movement.h"
#include "ir/ops/registry.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

absl::StatusOr<GeTensor> Unpack(const GeTensor& tensor) {
  const GeTensorDesc& desc = tensor.GetTensorDesc();
  if (!desc.IsOriginShapeInitialized()) return tensor;
  GE_ASSIGN_OR_RETURN(const GeTensor plain,
                      ConvertTensor(tensor, desc.GetOriginFormat()));
  return Reshaped(plain, desc.GetOriginShape().dims());
}

absl::StatusOr<ir::OpPtr> LogicalOp(const ir::Node& node) {
  const auto* fused = node.As<ir::Fused>();
  if (fused == nullptr) return node.shared_op();
  GE_ASSIGN_OR_RETURN(ir::Graph body, ToLogical(*fused->body));
  return ir::MakeOp(ir::Fused{std::make_shared<ir::Graph>(std::move(body))});
}

}  // namespace

absl::StatusOr<ir::Data> ToLogical(ir::Arguments data) {
  ir::Data logical(data.begin(), data.end());
  for (ir::Datum& datum : logical) {
    if (!datum.is_tensor()) continue;
    GE_ASSIGN_OR_RETURN(datum, Unpack(datum.tensor()));
  }
  return logical;
}

absl::StatusOr<ir::Graph> ToLogical(const ir::Graph& graph) {
  ir::Graph copy = graph.Clone();
  for (ir::Value* value : copy.constants()) {
    if (!value->type.storage) continue;
    GE_ASSIGN_OR_RETURN(const GeTensor packed, value->constant()->tensor());
    GE_ASSIGN_OR_RETURN(const GeTensor plain, Unpack(packed));
    copy.ReplaceUses(
        *value,
        *copy.AddConstant(std::make_shared<ir::Constant>(plain), value->name));
  }
  for (auto next = copy.nodes().begin(); next != copy.nodes().end();) {
    ir::Node& node = *next++;
    if (node.Is<ir::TransData>()) {
      copy.ReplaceUses(*node.result(), *node.operand(0));
      copy.RemoveNode(node);
    } else {
      GE_ASSIGN_OR_RETURN(ir::OpPtr op, LogicalOp(node));
      copy.SetOp(node, std::move(op));
    }
  }
  return copy;
}

absl::StatusOr<ir::Data> EvaluateLogically(const ir::Node& node,
                                           ir::Arguments operands) {
  GE_ASSIGN_OR_RETURN(ir::Data logical, ToLogical(operands));
  if (node.Is<ir::TransData>()) return logical;
  GE_ASSIGN_OR_RETURN(const ir::OpPtr op, LogicalOp(node));
  return ir::EvaluateOp(*op, logical);
}

}  // namespace ge::engine
