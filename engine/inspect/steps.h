#ifndef GEARSHIFT_ENGINE_INSPECT_STEPS_H_
#define GEARSHIFT_ENGINE_INSPECT_STEPS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/compile/model.h"
#include "engine/kernel/cost.h"  // IWYU pragma: export
#include "graph/graph.h"

// What the compiler made of a model, for people to read.
namespace ge::engine {

struct StepInfo {
  // "Conv", or "Conv+Add+Relu" for a fused group.
  std::string ops;
  // The model's nodes that it stands for. None for what the compiler added.
  std::vector<std::string> sources;
  // Where it runs. A copy names both of its ends, as in "cpu->cuda".
  std::string device;
  // Why it runs there. Empty in a model that is compiled for the CPU alone.
  std::string reason;
  // "Conv/winograd", or how the step runs without a kernel.
  std::string kernel;
  bool on_reference = false;
  bool is_copy = false;
  Format layout = FORMAT_ND;  // How its results are stored.
};

// For a node of the model's graph, or of one of its subgraphs or partitions.
StepInfo DescribeStep(const Model& model, const ir::Node& node);

struct ExplainedStep {
  StepInfo info;
  ir::Types results;
  StepCost cost;
  // Counts the partitions from 0; nothing for a step outside them.
  std::optional<int64_t> partition;
};

// The nodes of the model's graph in order, for inputs of these exact types,
// with the steps of each partition in its place.
absl::StatusOr<std::vector<ExplainedStep>> ExplainSteps(
    const Model& model, const ir::Types& inputs);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_INSPECT_STEPS_H_
