#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/passes/passes.h"
#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shapes.h"
#include "ir/passes/rewriter.h"

namespace ge::cpu {
namespace {

using ir::Node;
using ir::Value;

class LayoutAssigner {
 public:
  LayoutAssigner(ir::Graph& graph, const KernelContext& context)
      : graph_(graph),
        context_(context),
        blocked_(BlockedFormat(context.isa())) {}

  absl::Status Run() {
    // An output that the source graph already stores in a packed layout keeps
    // it.
    std::vector<size_t> plain_outputs;
    for (size_t i = 0; i < graph_.outputs().size(); ++i) {
      if (!graph_.outputs()[i].value->type.storage) plain_outputs.push_back(i);
    }
    for (Node& node : graph_.nodes()) GE_RETURN_IF_ERROR(Assign(node));
    for (const size_t i : plain_outputs) {
      GE_ASSIGN_OR_RETURN(Value * plain,
                          Plain(graph_.outputs()[i].value, nullptr));
      graph_.SetOutput(i, plain);
    }
    for (Node* node : bypassed_) {
      if (!node->result()->is_used()) graph_.RemoveNode(*node);
    }
    graph_.RemoveUnusedConstants();
    return absl::OkStatus();
  }

 private:
  bool IsBlocked(const Value* value) const {
    return value != nullptr && value->type.storage &&
           value->type.format == FORMAT_NCHW && value->type.rank() == 4 &&
           value->type.storage->format == blocked_;
  }

  // The kernel that runs `node` on blocked images, or null if the node should
  // use the plain layout. If it can use either, it follows its operands.
  const engine::KernelDefinition* BlockedKernel(const Node& node) const {
    const engine::KernelDefinition* kernel =
        SelectTunedKernel(node, FORMAT_NC1HWC0, context_);
    if (kernel == nullptr || !SelectTunedKernel(node, FORMAT_ND, context_)) {
      return kernel;
    }
    for (size_t i = 0; i < node.operands().size(); ++i) {
      if (IsBlocked(node.operand(i)) && kernel->packs_operand(node, i)) {
        return kernel;
      }
    }
    return nullptr;
  }

  absl::Status Assign(Node& node) {
    if (node.Is<ir::TransData>() ||
        node.op().traits().kind == ir::OpKind::kShapeQuery) {
      return absl::OkStatus();
    }
    // A Transpose reads a blocked operand directly, and needs no TransData.
    if (node.Is<ir::Transpose>() && IsBlocked(node.operand(0))) {
      return absl::OkStatus();
    }
    GE_RETURN_IF_ERROR(KeepReducedAxes(node));
    const engine::KernelDefinition* kernel = BlockedKernel(node);
    for (size_t i = 0; i < node.operands().size(); ++i) {
      if (node.operand(i) == nullptr) continue;
      const bool packed = kernel != nullptr && kernel->packs_operand(node, i);
      GE_ASSIGN_OR_RETURN(Value * operand, packed
                                               ? Blocked(node.operand(i), &node)
                                               : Plain(node.operand(i), &node));
      if (operand != node.operand(i)) graph_.SetOperand(node, i, operand);
    }
    if (kernel == nullptr) return absl::OkStatus();
    for (Value* result : node.results()) {
      GE_ASSIGN_OR_RETURN(
          result->type, engine::StoredAs(result->type, FORMAT_NCHW, blocked_));
    }
    return absl::OkStatus();
  }

  // Reduce(blocked) => Squeeze(Reduce(blocked, keep_dims)), so that the layout
  // changes after the reduction, on little data.
  absl::Status KeepReducedAxes(Node& node) {
    std::optional<ir::Reduction> reduction = AsReduction(node.op());
    if (!reduction || reduction->keep_dims || node.operands().size() != 1 ||
        !IsBlocked(node.operand(0))) {
      return absl::OkStatus();
    }
    reduction->keep_dims = true;
    ir::Builder builder(graph_, &node);
    builder.set_node_name(node.name);
    Value* kept = builder.EmitAll(MakeOp(*reduction), node.operands())[0];
    GE_RETURN_IF_ERROR(builder.status());
    kept->producer()->sources = node.sources;
    graph_.SetOp(node, MakeOp(ir::Squeeze{reduction->axes}));
    graph_.SetOperand(node, 0, kept);
    return Assign(*kept->producer());
  }

  absl::StatusOr<Value*> Plain(Value* value, Node* before) {
    if (!value->type.storage) return value;
    Value*& plain = plain_[value];
    if (plain != nullptr) return plain;
    const Format origin = value->type.format;
    GE_ASSIGN_OR_RETURN(
        plain, Apply(MakeOp(ir::TransData{origin, origin}), value, before));
    plain->type.format = FORMAT_ND;
    return plain;
  }

  absl::StatusOr<Value*> Blocked(Value* value, Node* before) {
    if (IsBlocked(value)) return value;
    GE_ASSIGN_OR_RETURN(Value * image, Plain(value, before));
    Value*& blocked = blocked_of_[image];
    if (blocked != nullptr) return blocked;
    if (Node* producer = image->producer();
        producer && producer->Is<ir::Transpose>() && image->type.rank() == 4 &&
        !producer->operand(0)->constant()) {
      // A Transpose can write a blocked result directly, which saves a
      // TransData.
      GE_ASSIGN_OR_RETURN(
          blocked, Apply(producer->shared_op(), producer->operand(0), before));
      blocked->producer()->name = producer->name;
      blocked->producer()->sources = producer->sources;
      GE_ASSIGN_OR_RETURN(
          blocked->type,
          engine::StoredAs(blocked->type, FORMAT_NCHW, blocked_));
      bypassed_.push_back(producer);
      return blocked;
    }
    if (const int64_t missing = 4 - image->type.rank(); missing > 0) {
      const ir::Unsqueeze lead = {ir::emit::AxisRange(0, missing)};
      GE_ASSIGN_OR_RETURN(image, Apply(MakeOp(lead), image, before));
    }
    GE_ASSIGN_OR_RETURN(
        blocked,
        Apply(MakeOp(ir::TransData{FORMAT_NCHW, blocked_}), image, before));
    return blocked;
  }

  // Applies `op` to `value` in a new node. If `value` is a constant, it
  // computes the result at once and returns that as a constant.
  absl::StatusOr<Value*> Apply(const ir::OpPtr& op, Value* value,
                               Node* before) {
    ir::Builder builder(graph_, before);
    Value* result = nullptr;
    if (value->constant()) {
      GE_ASSIGN_OR_RETURN(const GeTensor weight, engine::ReadWeight(*value));
      GE_ASSIGN_OR_RETURN(const ir::Data data,
                          EvaluateOp(*op, ir::Data{weight}));
      result = builder.Constant(data[0].tensor());
      result->name = value->name;
    } else {
      result = builder.EmitAll(op, {value})[0];
    }
    GE_RETURN_IF_ERROR(builder.status());
    return result;
  }

  ir::Graph& graph_;
  const KernelContext& context_;
  Format blocked_;
  // Each conversion is made once, before its first reader.
  std::map<const Value*, Value*> plain_;
  std::map<const Value*, Value*> blocked_of_;
  // The Transposes that were duplicated to give a blocked result. The originals
  // may now be unused.
  std::vector<Node*> bypassed_;
};

}  // namespace

ir::Pass AssignLayoutsPass(const KernelContext& context) {
  return {"AssignLayouts",
          [&context](ir::Rewriter& rewriter) {
            return LayoutAssigner(rewriter.Edit(), context).Run();
          },
          /*optional=*/false};
}

}  // namespace ge::cpu
