#include "engine/cpu/stored_layouts.h"

#include <algorithm>

#include "engine/cpu/kernel_support.h"
#include "ir/ops/movement.h"
#include "ir/ops/structural.h"

namespace ge::cpu {
namespace {

using ir::Node;
using ir::Value;

bool IsPlain(const Value* value) {
  return value == nullptr || !value->type.storage;
}

bool IsStoredAs(const Value* value, Format origin, Format format) {
  return !IsPlain(value) && value->type.format == origin &&
         value->type.storage->format == format;
}

bool AreStoredAlike(const Value* a, const Value* b) {
  return IsPlain(b) ? IsPlain(a)
                    : IsStoredAs(a, b->type.format, b->type.storage->format);
}

bool HasItsLayouts(const Node& node, const KernelContext& context) {
  const auto is_blocked = [&](const Value* value) {
    return IsStoredAs(value, FORMAT_NCHW, BlockedFormat(context.isa())) &&
           value->type.rank() == 4;
  };
  if (const auto* fused = node.As<ir::Fused>()) {
    const ir::Graph& body = *fused->body;
    return std::ranges::equal(node.operands(), body.inputs(), AreStoredAlike,
                              {}, &ir::Input::value) &&
           std::ranges::equal(node.results(), body.outputs(), AreStoredAlike,
                              {}, &ir::Output::value) &&
           CheckStoredLayouts(body, context).ok();
  }
  const Value* result = node.result();
  if (const auto* change = node.As<ir::TransData>()) {
    return change->to == change->origin
               ? IsPlain(result)
               : IsStoredAs(result, change->origin, change->to);
  }
  if (node.op().traits().kind == ir::OpKind::kShapeQuery)
    return IsPlain(result);
  if (node.Is<ir::Transpose>()) {
    return (IsPlain(node.operand(0)) || is_blocked(node.operand(0))) &&
           (IsPlain(result) || is_blocked(result));
  }
  if (std::ranges::all_of(node.results(), IsPlain))
    return std::ranges::all_of(node.operands(), IsPlain);

  const engine::KernelDefinition* kernel =
      SelectTunedKernel(node, FORMAT_NC1HWC0, context);
  if (kernel == nullptr || !std::ranges::all_of(node.results(), is_blocked))
    return false;
  for (size_t i = 0; i < node.operands().size(); ++i) {
    const Value* operand = node.operand(i);
    if (operand == nullptr) continue;
    if (!(kernel->packs_operand(node, i) ? is_blocked(operand)
                                         : IsPlain(operand)))
      return false;
  }
  return true;
}

}  // namespace

absl::Status CheckStoredLayouts(const ir::Graph& graph,
                                const KernelContext& context) {
  for (const Node& node : graph.nodes()) {
    if (HasItsLayouts(node, context)) continue;
    return DataLoss(Describe(node), " is stored with the wrong layouts");
  }
  return absl::OkStatus();
}

}  // namespace ge::cpu
