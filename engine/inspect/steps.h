#ifndef GEARSHIFT_ENGINE_INSPECT_STEPS_H_
#define GEARSHIFT_ENGINE_INSPECT_STEPS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model.h"
#include "graph/graph.h"

// What the compiler made of a model, for people to read.
namespace ge::engine {

struct StepInfo {
  // "Conv", or "Conv+Add+Relu" for a fused group.
  std::string ops;
  // The model's nodes that it stands for. None for what the compiler added.
  std::vector<std::string> sources;
  std::string device;
  // "Conv/winograd", or how the step runs without a kernel.
  std::string kernel;
  bool on_reference = false;
  Format layout = FORMAT_ND;  // Of the results.
};

// For a node of the model's graph, or of one of its subgraphs.
StepInfo DescribeStep(const Model& model, const ir::Node& node);

// These give nothing, or 0, where the types are not exact.
struct StepCost {
  std::optional<int64_t> read_bytes;  // Operands, weights included.
  std::optional<int64_t> written_bytes;
  // Of the op's definition, whatever algorithm the kernel uses: two for each
  // term of a convolution or product, and one for each element otherwise.
  double flops = 0;
};

StepCost CostOf(const ir::Node& node, const ir::Operands& operands,
                const ir::Types& results);

struct ExplainedStep {
  StepInfo info;
  ir::Types results;
  StepCost cost;
};

// The nodes of the model's graph in order, for inputs of these exact types.
absl::StatusOr<std::vector<ExplainedStep>> ExplainSteps(
    const Model& model, const ir::Types& inputs);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_INSPECT_STEPS_H_
