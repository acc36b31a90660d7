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

void AddWeightsOf(const Graph& graph, std::unordered_set<const Constant*>& seen,
                  std::vector<const Value*>& weights) {
  for (const Value* value : graph.constants()) {
    const Constant& weight = *value->constant();
    if (weight.has_data() && seen.insert(&weight).second) {
      weights.push_back(value);
    }
  }
  for (const Node& node : graph.nodes()) {
    if (!node.op().traits().data_dependent && !node.Is<Fused>()) continue;
    for (const Attribute& attribute : node.op().attributes()) {
      const auto* body = std::get_if<GraphPtr>(&attribute.value);
      if (body != nullptr && *body) AddWeightsOf(**body, seen, weights);
    }
  }
}

}  // namespace

std::vector<const Value*> WeightsOf(const Graph& graph) {
  std::unordered_set<const Constant*> seen;
  std::vector<const Value*> weights;
  AddWeightsOf(graph, seen, weights);
  return weights;
}

int64_t ByteCount(const Constant& constant) {
  const GeTensorDesc& desc = constant.desc();
  return CountBytes(desc.GetDataType(), desc.dims()).value_or(0);
}

CompileBounds CompileBounds::Of(const Graph& graph) {
  int64_t bytes = 0;
  for (const Value* weight : WeightsOf(graph)) {
    bytes += ByteCount(*weight->constant());
  }
  for (const Input& input : graph.inputs()) {
    if (input.default_value && input.default_value->has_data()) {
      bytes += ByteCount(*input.default_value);
    }
  }
  return {kBaseMemory + kMemoryPerWeightByte * bytes,
          kBaseWork + kWorkPerWeightByte * static_cast<double>(bytes)};
}

}  // namespace ge::ir
