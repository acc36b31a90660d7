#ifndef GEARSHIFT_IR_EDIT_RETYPE_H_
#define GEARSHIFT_IR_EDIT_RETYPE_H_

#include <functional>

#include "base/status.h"
#include "graph/graph.h"

// Inferring types again, in a graph and in its subgraphs, after those of some
// operands have changed.
namespace ge::ir {

// Sees each node before it is inferred. It may give the node other operands,
// and add the nodes that compute them before it.
using NodeRepair = std::function<absl::Status(Graph& graph, Node& node)>;

struct TypedOp {
  OpPtr op;  // Its subgraphs take the types of the operands.
  Types results;
};

absl::StatusOr<TypedOp> InferWithBodies(const OpPtr& op, const Values& operands,
                                        const NodeRepair& repair = nullptr);

// What `node` is to become now that the types of its operands have changed. The
// shapes that a model declared for an Opaque node no longer count. An error
// names the node.
absl::StatusOr<TypedOp> InferAgain(const Node& node,
                                   const NodeRepair& repair = nullptr);

// Gives `node` that op and those types, but keeps the labels of its results.
// Returns the results whose type has changed.
Values SetTypedOp(Graph& graph, Node& node, TypedOp typed);

// Gives the inputs these types, and infers the others from them. A failure
// leaves `graph` half changed.
absl::Status Retype(Graph& graph, const Types& inputs,
                    const NodeRepair& repair = nullptr);

// Whether shape rules cannot tell the two apart.
bool SameType(const ValueType& a, const ValueType& b);

Types InputTypes(const Graph& graph);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EDIT_RETYPE_H_
