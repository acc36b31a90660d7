#ifndef GEARSHIFT_IR_OPS_CONTROL_FLOW_H_
#define GEARSHIFT_IR_OPS_CONTROL_FLOW_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that run subgraphs. Those are closed, so the values that they take from
// the enclosing graph, their captures, are operands. The result types follow
// from the types that the subgraphs store. The ops count as random, because
// what they hold may be.
namespace ge::ir {

// Runs a subgraph, by reference or compiled. Its results must stay as they are
// through later calls.
using BodyRunner =
    absl::FunctionRef<absl::StatusOr<Data>(const Graph& body, OwnedArguments)>;

struct If {
  static constexpr OpTraits kTraits = {
      .name = "If",
      .operands = "condition, captures...",
      .meaning =
          "Runs one of two subgraphs, chosen by the bool scalar `condition`, "
          "and gives its outputs. Both subgraphs take all the `captures` as "
          "their inputs. They must give equally many outputs, with matching "
          "data types.",
      .data_dependent = true,
      .takes_containers = true,
      .random = true,
  };
  GraphPtr then_body;
  GraphPtr else_body;
  void Fields(AttributeVisitor& visit) {
    visit("then_body", then_body,
          "The subgraph for a true condition. It is required.");
    visit("else_body", else_body,
          "The subgraph for a false condition. It is required.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  absl::Status Run(OwnedArguments in, Results out, BodyRunner run_body) const;
};

struct Loop {
  static constexpr OpTraits kTraits = {
      .name = "Loop",
      .operands = "limit, condition, state..., captures...",
      .meaning =
          "Repeats `condition, state..., items... = body(iteration, state..., "
          "captures...)` while the bool scalar `condition` is true and the "
          "iteration is below the int64 scalar `limit`. The iteration is an "
          "int64 scalar that counts from 0, and the `captures` are the same "
          "each time. The results are the last `state`, and then, for each "
          "item, the values of all iterations stacked along a new first axis.",
      .data_dependent = true,
      .takes_containers = true,
      .random = true,
  };
  GraphPtr body;
  int64_t states = 0;
  bool as_sequences = false;
  void Fields(AttributeVisitor& visit) {
    visit("body", body,
          "The subgraph to repeat. It is required, and the types of its inputs "
          "must hold in every iteration.");
    visit("states", states,
          "How many of the operands after `condition` are state.");
    visit("as_sequences", as_sequences,
          "Collects each item's values in a sequence instead of stacking them, "
          "so that their shapes may differ.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  absl::Status Run(OwnedArguments in, Results out, BodyRunner run_body) const;
};

// Returns what is known of a value that may have either type, without elements.
// Fails if they differ in more than shape and being optional.
absl::StatusOr<ValueType> EitherType(const ValueType& a, const ValueType& b);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONTROL_FLOW_H_
