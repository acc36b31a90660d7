#ifndef GEARSHIFT_IR_EVALUATE_H_
#define GEARSHIFT_IR_EVALUATE_H_

#include "absl/functional/function_ref.h"
#include "graph/op.h"

// Shape rules and references, applied to one op or to a whole graph.
namespace ge::ir {

class Node;

// Checks the operands against the op's traits, applies its shape rule, and
// checks the results against the limits.
absl::StatusOr<Types> InferOp(const Op& op, const Operands& operands);

// The types of the outputs of `graph` when its inputs have these types.
absl::StatusOr<Types> InferGraph(const Graph& graph, const Operands& inputs);

// The logical form of a tensor whose descriptor has an origin shape; any other
// as it is.
absl::StatusOr<GeTensor> Unpacked(const GeTensor& tensor);

// Runs the op's reference, on the logical form of the arguments unless it is
// TransData. Results may share memory with the arguments.
absl::StatusOr<Data> EvaluateOp(const Op& op, Arguments given);

// Runs every node's reference. An input without a value takes its default.
// `observe` sees each node's results.
using Observer = absl::FunctionRef<void(const Node&, Arguments)>;
absl::StatusOr<Data> EvaluateGraph(const Graph& graph, Arguments inputs);
absl::StatusOr<Data> EvaluateGraph(const Graph& graph, Arguments inputs,
                                   Observer observe);

// A composite op's reference: its decomposition, run in float64.
absl::Status EvaluateDecomposition(const Op& op, Arguments arguments,
                                   Results results);

// Lets a shape rule return its one result plainly.
absl::StatusOr<Types> AsTypes(absl::StatusOr<ValueType> type);
inline absl::StatusOr<Types> AsTypes(absl::StatusOr<Types> types) {
  return types;
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EVALUATE_H_
