#ifndef GEARSHIFT_IR_OPS_ASSERTION_H_
#define GEARSHIFT_IR_OPS_ASSERTION_H_

#include <string>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

struct Assert {
  static constexpr OpTraits kTraits = {
      .name = "Assert",
      .operands = "x, condition",
      .meaning =
          "Gives `x` unchanged, and fails unless every element of the bool "
          "`condition` is true. The check is dropped if nothing reads the "
          "result.",
      .folding = Folding::kNever,
      .strings = Strings::kMoved,
  };
  std::string message = "the condition is false";

  void Fields(AttributeVisitor& visit) {
    visit("message", message, "The text of the error.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Fail {
  static constexpr OpTraits kTraits = {
      .name = "Fail",
      .operands = "",
      .meaning =
          "Fails the run that reaches it. It stands for a branch that could "
          "not be typed, and its other attributes give the type that its "
          "result is taken to have.",
      .data_dependent = true,
  };
  std::string message;
  DataType dtype = DT_FLOAT;
  bool ranked = false;
  Dims shape;
  bool sequence = false;
  bool optional = false;

  void Fields(AttributeVisitor& visit) {
    visit("message", message, "The text of the error.");
    visit("dtype", dtype, "The data type.");
    visit("ranked", ranked, "Whether `shape` counts.");
    visit("shape", shape, "The shape.");
    visit("sequence", sequence, "Whether the result is a sequence.");
    visit("optional", optional, "Whether the result is an optional.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// A graph with the inputs and outputs of `model`, whose every run fails.
Graph FailingLike(const Graph& model, const std::string& message);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ASSERTION_H_
