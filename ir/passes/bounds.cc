#include "ir/passes/bounds.h"

#include <unordered_set>
#include <variant>

#include "ir/ops/structural.h"

namespace ge::ir {
namespace {

constexpr int64_t kBaseMemory = int64_t{4} << 30;
// Weights of 4 bits become floats, and are then packed.
constexpr int64_t kMemoryPerWeightByte = 16;
constexpr double kBaseWork = 1 << 30;
constexpr double kWorkPerWeightByte = 256;

int64_t WeightBytes(const Graph& graph,
                    std::unordered_set<const Constant*>& seen) {
  int64_t bytes = 0;
  for (const Value* value : graph.constants()) {
    const Constant& weight = *value->constant();
    if (!weight.has_data() || !seen.insert(&weight).second) continue;
    bytes += CountBytes(weight.desc().GetDataType(), weight.desc().dims())
                 .value_or(0);
  }
  for (const Node& node : graph.nodes()) {
    if (!node.op().traits().data_dependent && !node.Is<Fused>()) continue;
    for (const Attribute& attribute : node.op().attributes()) {
      const auto* body = std::get_if<GraphPtr>(&attribute.value);
      if (body != nullptr && *body) bytes += WeightBytes(**body, seen);
    }
  }
  return bytes;
}

}  // namespace

CompileBounds CompileBounds::Of(const Graph& graph) {
  std::unordered_set<const Constant*> seen;
  const int64_t bytes = WeightBytes(graph, seen);
  return {kBaseMemory + kMemoryPerWeightByte * bytes,
          kBaseWork + kWorkPerWeightByte * static_cast<double>(bytes)};
}

}  // namespace ge::ir
