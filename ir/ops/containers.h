#ifndef GEARSHIFT_IR_OPS_CONTAINERS_H_
#define GEARSHIFT_IR_OPS_CONTAINERS_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops on sequences of tensors and on optional values. Those that take a tensor
// out of a container are data-dependent, because only the run tells its shape.
namespace ge::ir {

struct SequenceEmpty {
  static constexpr OpTraits kTraits = {
      .name = "SequenceEmpty",
      .operands = "",
      .meaning = "Gives an empty sequence.",
      .takes_containers = true,
      .folding = Folding::kNever,
  };
  DataType dtype = DT_FLOAT;
  bool ranked = false;
  Dims shape;
  void Fields(AttributeVisitor& visit) {
    visit("dtype", dtype, "The data type of the tensors that it will hold.");
    visit("ranked", ranked, "Says that `shape` is given.");
    visit("shape", shape,
          "The shape of the tensors that it will hold. Stating it keeps that "
          "shape known through a loop that fills the sequence.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct SequenceOf {
  static constexpr OpTraits kTraits = {
      .name = "SequenceOf",
      .operands = "x, more...",
      .meaning =
          "Gives a sequence of the tensors `x` and `more`. Their shapes may "
          "differ.",
      .folding = Folding::kNever,
      .strings = Strings::kRead,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct SequenceLength {
  static constexpr OpTraits kTraits = {
      .name = "SequenceLength",
      .operands = "sequence",
      .meaning =
          "Gives the number of tensors in `sequence`, as an int64 scalar.",
      .takes_containers = true,
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct SequenceAt {
  static constexpr OpTraits kTraits = {
      .name = "SequenceAt",
      .operands = "sequence, position",
      .meaning =
          "Gives the tensor of `sequence` at the scalar index `position`.",
      .data_dependent = true,
      .takes_containers = true,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct SequenceInsert {
  static constexpr OpTraits kTraits = {
      .name = "SequenceInsert",
      .operands = "sequence, position, tensor",
      .meaning =
          "Gives `sequence` with `tensor` inserted before the scalar index "
          "`position`. A position equal to the length appends the tensor.",
      .takes_containers = true,
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  // Changes the sequence in place, unless something else shares it.
  absl::Status Run(OwnedArguments in, Results out) const;
};

struct SequenceErase {
  static constexpr OpTraits kTraits = {
      .name = "SequenceErase",
      .operands = "sequence, position",
      .meaning =
          "Gives `sequence` without the tensor at the scalar index `position`.",
      .takes_containers = true,
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  // Changes the sequence in place, unless something else shares it.
  absl::Status Run(OwnedArguments in, Results out) const;
};

struct SequenceConcat {
  static constexpr OpTraits kTraits = {
      .name = "SequenceConcat",
      .operands = "sequence",
      .meaning =
          "Joins the tensors of `sequence` into one tensor, as Concat does. An "
          "empty sequence is an error.",
      .data_dependent = true,
      .takes_containers = true,
  };
  int64_t axis = 0;
  bool stack = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis along which they are joined.");
    visit("stack", stack,
          "Inserts `axis` as a new axis, so that the tensors are stacked.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct CastEach {
  static constexpr OpTraits kTraits = {
      .name = "CastEach",
      .operands = "x",
      .meaning =
          "Applies a relaxed Cast to each tensor in `x`, which is a sequence "
          "or an optional.",
      .data_dependent = true,
      .takes_containers = true,
      .needs_declared_types = true,
  };
  DataType to = DT_UNDEFINED;
  void Fields(AttributeVisitor& visit) {
    visit("to", to, "The new data type. It is required.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct OptionalOf {
  static constexpr OpTraits kTraits = {
      .name = "OptionalOf",
      .operands = "x?",
      .meaning =
          "Gives an optional that holds the tensor or sequence `x`. Without "
          "`x`, the optional is empty, and the attributes give its type.",
      .takes_containers = true,
      .folding = Folding::kNever,
  };
  DataType dtype = DT_UNDEFINED;
  bool sequence = false;
  void Fields(AttributeVisitor& visit) {
    visit("dtype", dtype, "The data type of an empty optional.");
    visit("sequence", sequence,
          "Says that an empty optional stands for a sequence, and not for a "
          "tensor.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct HasValue {
  static constexpr OpTraits kTraits = {
      .name = "HasValue",
      .operands = "x",
      .meaning =
          "Gives a bool scalar that is false if `x` is an empty optional, and "
          "true otherwise.",
      .takes_containers = true,
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct ValueOf {
  static constexpr OpTraits kTraits = {
      .name = "ValueOf",
      .operands = "x",
      .meaning =
          "Gives the tensor or sequence that the optional `x` holds. An empty "
          "optional is an error.",
      .data_dependent = true,
      .takes_containers = true,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONTAINERS_H_
