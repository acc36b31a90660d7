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
    absl::FunctionRef<absl::StatusOr<Data>(const Graph& body, Arguments)>;

// If(condition, captures...). Both bodies take all the captures.
struct If {
  static constexpr OpTraits kTraits = {.name = "If",
                                       .max_operands = kVariadic,
                                       .data_dependent = true,
                                       .takes_containers = true,
                                       .random = true};
  GraphPtr then_body;
  GraphPtr else_body;
  void Fields(AttributeVisitor& visit) {
    visit("then_body", then_body);
    visit("else_body", else_body);
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  absl::Status Run(Arguments in, Results out, BodyRunner run_body) const;
};

// Loop(limit, condition, state..., captures...) runs
//
//   condition, state..., items... = body(iteration, state..., captures...)
//
// while the condition holds and the int64 iteration is below the limit. It
// gives the last state, then all of each item: stacked along a new first axis,
// or with `as_sequences` in a sequence. The types of the body's inputs hold for
// every iteration.
struct Loop {
  static constexpr OpTraits kTraits = {.name = "Loop",
                                       .min_operands = 2,
                                       .max_operands = kVariadic,
                                       .data_dependent = true,
                                       .takes_containers = true,
                                       .random = true};
  GraphPtr body;
  int64_t states = 0;
  bool as_sequences = false;
  void Fields(AttributeVisitor& visit) {
    visit("body", body);
    visit("states", states);
    visit("as_sequences", as_sequences);
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  absl::Status Run(Arguments in, Results out, BodyRunner run_body) const;
};

// What holds for a value that has either type, its elements aside. Fails if
// they differ in more than shape and being optional.
absl::StatusOr<ValueType> EitherType(const ValueType& a, const ValueType& b);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONTROL_FLOW_H_
