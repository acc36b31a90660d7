// Elementwise ops, reductions and groups of them, in either layout.
#include <algorithm>
#include <utility>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/code.h"
#include "engine/cpu/sweep/sweep.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reductions.h"
#include "ir/ops/registry.h"
#include "ir/ops/structural.h"

namespace ge::cpu {
namespace {

using ir::Node;

// The extent of `type` that lines up with an image's channels in a broadcast.
ir::Dim ChannelsOf(const ir::ValueType& type) {
  return type.rank() >= 3 ? type.dim(-3) : ir::Dim(1);
}

absl::Status CheckPlain(const Node& node, const KernelContext& context) {
  if (!node.Is<ir::Fused>()) {
    return Needs(CanSweep(node, context.isa()),
                 "known ranks, and a vectorised type");
  }
  return SweepCode::Compile(node, MembersOf(node), context.isa()).status();
}

absl::Status CheckBlocked(const Node& node, const KernelContext& context) {
  GE_RETURN_IF_ERROR(CheckPlain(node, context));
  // The members of a group were checked when they got their layouts.
  if (node.Is<ir::Fused>()) return absl::OkStatus();
  GE_RETURN_IF_ERROR(Needs(IsImage(node.result()->type), "an image"));
  if (const auto reduction = AsReduction(node.op())) {
    return Needs(reduction->keep_dims &&
                     std::ranges::none_of(
                         reduction->axes,
                         [](int64_t axis) { return FromStart(axis, 4) == 1; }),
                 "the rank and the channels to be kept");
  }
  return Needs(std::ranges::all_of(
                   node.operands(),
                   [](const ir::Value* operand) {
                     return !operand || ChannelsOf(operand->type).is_constant();
                   }),
               "known numbers of channels");
}

// An operand that is broadcast along the channels keeps the plain layout.
bool PacksOperand(const Node& node, size_t index) {
  const ir::ValueType& type = node.operand(index)->type;
  if (ChannelsOf(type) != 1) return true;
  return node.result()->type.dim(1) == 1 && type.rank() == 4;
}

absl::StatusOr<Binder> Create(const Node& node, KernelContext& context) {
  GE_ASSIGN_OR_RETURN(SweepCode code,
                      SweepCode::Compile(node, MembersOf(node), context.isa()));
  return [code = std::move(code), threads = context.pool.threads()](
             const ir::Operands& operands, const ir::Types& results) {
    return BindSweep(code, threads, operands, results);
  };
}

}  // namespace

void AddSweepKernels(KernelRegistry& registry) {
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    const ir::OpTraits& traits = *op.traits;
    if (traits.kind != ir::OpKind::kElementwise &&
        traits.kind != ir::OpKind::kReduction &&
        &traits != &ir::Fused::kTraits && &traits != &ir::Quantize::kTraits &&
        &traits != &ir::Dequantize::kTraits) {
      continue;
    }
    registry.Add(
        {Float32Key(traits.name, FORMAT_ND, "sweep"), CheckPlain, Create});
    registry.Add({Float32Key(traits.name, FORMAT_NC1HWC0, "sweep"),
                  CheckBlocked, Create, PacksOperand});
  }
}

}  // namespace ge::cpu
