#ifndef GEARSHIFT_IR_OPS_CONTAINERS_H_
#define GEARSHIFT_IR_OPS_CONTAINERS_H_

#include <cstdint>
#include <string_view>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops on sequences of tensors and on optional values. A position is an int32 or
// int64 scalar; a negative one counts from the end, and one out of range is an
// error.
namespace ge::ir {

// A tensor that comes out of a container has a shape that only the run tells.
constexpr OpTraits OnContainers(std::string_view name, int min_operands,
                                int max_operands, bool opens = false) {
  return {.name = name,
          .min_operands = min_operands,
          .max_operands = max_operands,
          .data_dependent = opens,
          .takes_containers = true};
}

// An empty sequence. With `ranked`, `shape` is that of the tensors to come,
// which keeps it known through a loop that fills the sequence.
struct SequenceEmpty {
  static constexpr OpTraits kTraits = OnContainers("SequenceEmpty", 0, 0);
  DataType dtype = DT_FLOAT;
  bool ranked = false;
  Dims shape;
  void Fields(AttributeVisitor& visit) {
    visit("dtype", dtype);
    visit("ranked", ranked);
    visit("shape", shape);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// SequenceOf(tensors...)
struct SequenceOf {
  static constexpr OpTraits kTraits = {.name = "SequenceOf",
                                       .max_operands = kVariadic};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// SequenceLength(sequence), an int64 scalar.
struct SequenceLength {
  static constexpr OpTraits kTraits = OnContainers("SequenceLength", 1, 1);
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// SequenceAt(sequence, position)
struct SequenceAt {
  static constexpr OpTraits kTraits =
      OnContainers("SequenceAt", 2, 2, /*opens=*/true);
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// SequenceInsert(sequence, position, tensor). The position may be the length.
struct SequenceInsert {
  static constexpr OpTraits kTraits = OnContainers("SequenceInsert", 3, 3);
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// SequenceErase(sequence, position)
struct SequenceErase {
  static constexpr OpTraits kTraits = OnContainers("SequenceErase", 2, 2);
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Concat of the tensors of a sequence, or with `stack` along a new `axis`.
struct SequenceConcat {
  static constexpr OpTraits kTraits =
      OnContainers("SequenceConcat", 1, 1, /*opens=*/true);
  int64_t axis = 0;
  bool stack = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("stack", stack);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Cast of each tensor in a sequence or an optional. It is always relaxed.
struct CastEach {
  static constexpr OpTraits kTraits =
      OnContainers("CastEach", 1, 1, /*opens=*/true);
  DataType to = DT_UNDEFINED;
  void Fields(AttributeVisitor& visit) { visit("to", to); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// OptionalOf(x?). Without x it is empty, and the attributes give its type.
struct OptionalOf {
  static constexpr OpTraits kTraits = OnContainers("OptionalOf", 0, 1);
  DataType dtype = DT_UNDEFINED;
  bool sequence = false;
  void Fields(AttributeVisitor& visit) {
    visit("dtype", dtype);
    visit("sequence", sequence);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// A bool scalar: false for an empty optional.
struct HasValue {
  static constexpr OpTraits kTraits = OnContainers("HasValue", 1, 1);
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// What an optional holds. An empty one is an error.
struct ValueOf {
  static constexpr OpTraits kTraits =
      OnContainers("ValueOf", 1, 1, /*opens=*/true);
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONTAINERS_H_
