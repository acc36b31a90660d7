#ifndef GEARSHIFT_ENGINE_RUNTIME_STAGE_H_
#define GEARSHIFT_ENGINE_RUNTIME_STAGE_H_

#include <span>
#include <vector>

#include "engine/kernel/kernel.h"
#include "engine/runtime/buffer_assignment.h"
#include "graph/graph.h"

namespace ge::engine {

// A sequence of nodes that can be planned before it runs. All its shapes follow
// from the shapes of its inputs, and from the contents of a few small inputs.
// Most models are one stage.
struct Stage {
  struct Step {
    const ir::Node* node;
    std::vector<Slot> operands;
    std::vector<Slot> results;
    // Shape arithmetic is done once, while planning.
    bool while_planning = false;
  };

  std::vector<const ir::Value*> values;  // Indexed by slot.
  std::vector<Step> steps;
  std::vector<Slot> inputs;
  // The inputs whose contents the plan reads.
  std::vector<Slot> shaping_inputs;
  std::vector<Slot> outputs;
};

// Either a stage, or a single node that cannot be planned and allocates its
// results as it runs. Examples are NonZero, control flow, and ops on strings,
// sequences and optionals.
struct Segment {
  Stage stage;
  const ir::Node* unplanned = nullptr;
  // Values that nothing after this segment reads.
  std::vector<const ir::Value*> released;
};

// Whether the shapes of the results depend on the contents of operand `index`.
bool IsShapeOperand(const ir::Node& node, size_t index);
bool IsShapeQuery(const ir::Node& node);
bool IsUnplannable(const ir::Node& node);

// Cuts the nodes of `graph`, in their order, into as few segments as it can.
std::vector<Segment> SplitIntoSegments(const ir::Graph& graph);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_STAGE_H_
