#ifndef GEARSHIFT_IR_VERIFIER_H_
#define GEARSHIFT_IR_VERIFIER_H_

#include "base/status.h"
#include "graph/graph.h"

namespace ge::ir {

// Checks the order of nodes, use lists, operands, types, the names of inputs
// and outputs, subgraphs, limits, and that mapped weights are as they were
// loaded, in linear time. A stored type may be more or less precise than the
// inferred one, but must not contradict it.
absl::Status Verify(const Graph& graph);
// The same for what may be a subgraph, whose inputs and outputs need no names.
absl::Status VerifyBody(const Graph& graph);

// Refuses negative dimensions, a shape past the limits, and storage that has no
// room for the elements.
absl::Status VerifyType(const ValueType& type);

// Whether no value can have both types, whatever the symbols are. Annotations
// do not count.
bool Contradict(const ValueType& a, const ValueType& b);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_VERIFIER_H_
