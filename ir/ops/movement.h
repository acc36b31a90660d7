#ifndef GEARSHIFT_IR_OPS_MOVEMENT_H_
#define GEARSHIFT_IR_OPS_MOVEMENT_H_

#include <cstdint>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that move elements of any type without changing them.
namespace ge::ir {

// Axis i of the result is axis perm[i] of x.
struct Transpose {
  static constexpr OpTraits kTraits = {.name = "Transpose",
                                       .kind = OpKind::kInjective};
  std::vector<int64_t> perm;
  void Fields(AttributeVisitor& visit) { visit("perm", perm); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Concat {
  static constexpr OpTraits kTraits = {
      .name = "Concat", .kind = OpKind::kInjective, .max_operands = kVariadic};
  int64_t axis = 0;
  void Fields(AttributeVisitor& visit) { visit("axis", axis); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Split(x, sizes?) gives `parts` results: of `sizes`, or else equal ones.
struct Split {
  static constexpr OpTraits kTraits = {.name = "Split",
                                       .kind = OpKind::kInjective,
                                       .max_operands = 2,
                                       .shape_operands = 0b10};
  int64_t axis = 0;
  int64_t parts = 1;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("parts", parts);
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Slice(x, starts, ends, steps?), with an entry for each of `axes`. Negative
// bounds count from the end, and all are clamped, as in Python.
struct Slice {
  static constexpr OpTraits kTraits = {.name = "Slice",
                                       .kind = OpKind::kInjective,
                                       .min_operands = 3,
                                       .max_operands = 4,
                                       .shape_operands = 0b1110};
  std::vector<int64_t> axes;
  void Fields(AttributeVisitor& visit) { visit("axes", axes); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Pad(x, pads, value?). `pads` has the amount before each axis, then the amount
// after each; a negative one crops. `value` is a scalar, 0 if absent.
struct Pad {
  static constexpr OpTraits kTraits = {.name = "Pad",
                                       .kind = OpKind::kInjective,
                                       .min_operands = 2,
                                       .max_operands = 3,
                                       .shape_operands = 0b10};
  enum class Mode { kConstant, kEdge, kReflect, kWrap };
  Mode mode = Mode::kConstant;
  void Fields(AttributeVisitor& visit) {
    visit("mode", mode, {"constant", "edge", "reflect", "wrap"});
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Gather(x, indices) replaces `axis` with the shape of the int32 or int64
// indices. Negative ones count from the end; one out of range is an error.
struct Gather {
  static constexpr OpTraits kTraits = {
      .name = "Gather", .kind = OpKind::kInjective, .min_operands = 2};
  int64_t axis = 0;
  void Fields(AttributeVisitor& visit) { visit("axis", axis); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Changes the storage of x to `to`, and keeps its logical shape, whose axes are
// named by `origin`. With `to` equal to `origin`, the result has no storage
// form.
struct TransData {
  static constexpr OpTraits kTraits = {.name = "TransData"};
  Format origin = FORMAT_NCHW;
  Format to = FORMAT_NCHW;
  void Fields(AttributeVisitor& visit) {
    visit("origin", origin);
    visit("to", to);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_MOVEMENT_H_
