#include "engine/compile/unplaced_graph.h"

#include <algorithm>

#include "ir/ops/attention.h"
#include "ir/ops/cache.h"
#include "ir/ops/movement.h"

namespace ge::engine {

bool DeviceKeepsState(const Placement& placement) {
  const Accelerator* device = placement.preferred();
  return device != nullptr && device->absence.empty() &&
         device->executor->KeepsState();
}

bool LooksLikeDecoder(const ir::Graph& graph) {
  const auto appends = [](const ir::Node& node) {
    return node.Is<ir::AppendCache>() ||
           (node.Is<ir::Concat>() && node.result()->type.rank() == 4);
  };
  return std::ranges::any_of(graph.nodes(), &ir::Node::Is<ir::Attention>) &&
         std::ranges::any_of(graph.nodes(), appends);
}

void UseStandIns(ir::Graph& graph, const Placement& placement) {
  const Executor& executor = *placement.preferred()->executor;
  const auto may_be_elsewhere = [&](const ir::Use& use) {
    const Placement::ResolvedPin* pin = placement.PinOf(*use.node);
    return (pin != nullptr && pin->accelerator != placement.preferred()) ||
           !executor.CheckSupported(*use.node).ok();
  };
  for (ir::Value* weight : graph.constants()) {
    if (weight->type.ElementCount().value() <= ir::kMaxTrackedElements)
      continue;
    const ir::ConstantPtr stand_in = executor.StandIn(weight->constant());
    if (!stand_in || std::ranges::any_of(weight->uses(), may_be_elsewhere))
      continue;
    graph.ReplaceUses(*weight, *graph.AddConstant(stand_in, weight->name));
    graph.RemoveConstant(*weight);
  }
}

}  // namespace ge::engine
