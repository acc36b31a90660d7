#ifndef GEARSHIFT_IR_OPS_INDEXING_H_
#define GEARSHIFT_IR_OPS_INDEXING_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that read or write where indices say.
namespace ge::ir {

struct GatherElements {
  static constexpr OpTraits kTraits = {
      .name = "GatherElements",
      .operands = "x, indices",
      .meaning =
          "Picks one element of `x` for each element of `indices`, and has the "
          "shape of the indices. An index stands for its own position, with "
          "the coordinate on `axis` replaced by its value. The indices have "
          "the rank of `x`, and are no larger on the other axes.",
      .kind = OpKind::kInjective,
  };
  int64_t axis = 0;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis of `x` that is indexed.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct GatherND {
  static constexpr OpTraits kTraits = {
      .name = "GatherND",
      .operands = "x, indices",
      .meaning =
          "Picks slices of `x`. The last axis of `indices` holds the leading "
          "coordinates of one slice. The result has the other axes of the "
          "indices, followed by the axes of a slice.",
      .kind = OpKind::kInjective,
  };
  int64_t batch_dims = 0;
  void Fields(AttributeVisitor& visit) {
    visit("batch_dims", batch_dims,
          "The number of leading axes that `x` and the indices share. The "
          "coordinates start after them.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

enum class Update { kReplace, kAdd, kMul, kMax, kMin };
inline void VisitUpdate(AttributeVisitor& visit, Update& update) {
  visit("update", update, {"replace", "add", "mul", "max", "min"},
        "How an update is combined with the element that is there. Updates are "
        "applied in row-major order, so with `replace` the last one for an "
        "element stays.");
}

struct ScatterElements {
  static constexpr OpTraits kTraits = {
      .name = "ScatterElements",
      .operands = "x, indices, updates",
      .meaning =
          "Gives `x` with `updates` written to the elements that "
          "GatherElements would read for `indices`. The updates have the shape "
          "of the indices, unless those are broadcast.",
      .folding = Folding::kLinear,
      .strings = Strings::kMoved,
  };
  int64_t axis = 0;
  Update update = Update::kReplace;
  bool broadcast = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis of `x` that is indexed.");
    VisitUpdate(visit, update);
    visit("broadcast", broadcast,
          "Broadcasts the indices to the shape of the updates first.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct ScatterND {
  static constexpr OpTraits kTraits = {
      .name = "ScatterND",
      .operands = "x, indices, updates",
      .meaning =
          "Gives `x` with `updates` written to the slices that GatherND would "
          "read for `indices`. The updates have the shape that GatherND would "
          "give.",
      .folding = Folding::kLinear,
      .strings = Strings::kMoved,
  };
  Update update = Update::kReplace;
  void Fields(AttributeVisitor& visit) { VisitUpdate(visit, update); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_INDEXING_H_
