#ifndef GEARSHIFT_IR_PASSES_EVALUATE_IN_SLICES_H_
#define GEARSHIFT_IR_PASSES_EVALUATE_IN_SLICES_H_

#include "graph/graph.h"

namespace ge::ir::passes {

// EvaluateOp() for a node with static shapes. A reference that computes holds
// several copies of its tensors with 8 bytes for each element. So a large node
// is evaluated a slice at a time, where its sharding rule tells how to cut it.
absl::StatusOr<Data> EvaluateInSlices(const Node& node, Arguments arguments);

}  // namespace ge::ir::passes

#endif  // GEARSHIFT_IR_PASSES_EVALUATE_IN_SLICES_H_
