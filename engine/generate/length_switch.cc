#include "engine/generate/length_switch.h"

#include "engine/compile/placement/device_ops.h"
#include "ir/emit.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

// The last integer before the one at which `condition` changes.
std::optional<int64_t> ThresholdOf(const ir::Value& condition) {
  const ir::Node* node = condition.producer();
  if (node == nullptr) return std::nullopt;
  if (node->op().traits().kind == ir::OpKind::kView || node->Is<Copy>()) {
    return ThresholdOf(*node->operand(0));
  }
  const auto* fused = node->As<ir::Fused>();
  if (const auto* offload = node->As<Offload>(); fused || offload) {
    const ir::Graph& body = fused ? *fused->body : *offload->partition->body;
    return ThresholdOf(*body.outputs()[condition.result_index()].value);
  }
  if (!node->Is<ir::Less>() && !node->Is<ir::LessOrEqual>())
    return std::nullopt;
  for (const size_t side : {0, 1}) {
    const auto limit = ir::emit::ConstantScalar(node->operand(side));
    if (!limit || !(*limit > 1 && *limit < INT32_MAX)) continue;
    const bool is_limit_short = node->Is<ir::Less>() == (side == 0);
    return static_cast<int64_t>(*limit) - (is_limit_short ? 0 : 1);
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> FindLengthSwitch(const ir::Graph& graph) {
  for (const ir::Node& node : graph.nodes()) {
    if (!node.Is<ir::If>()) continue;
    if (const auto length = ThresholdOf(*node.operand(0))) return length;
  }
  return std::nullopt;
}

}  // namespace ge::engine
