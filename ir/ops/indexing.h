#ifndef GEARSHIFT_IR_OPS_INDEXING_H_
#define GEARSHIFT_IR_OPS_INDEXING_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that read or write where int32 or int64 indices say. Negative indices
// count from the end; one out of range is an error.
namespace ge::ir {

// GatherElements(x, indices) has the shape of the indices, each of which stands
// for its own position with the coordinate on `axis` replaced.
struct GatherElements {
  static constexpr OpTraits kTraits = {
      .name = "GatherElements", .kind = OpKind::kInjective, .min_operands = 2};
  int64_t axis = 0;
  void Fields(AttributeVisitor& visit) { visit("axis", axis); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// GatherND(x, indices): the last axis of the indices holds the leading
// coordinates of a slice of x, after `batch_dims` axes that the two share.
struct GatherND {
  static constexpr OpTraits kTraits = {
      .name = "GatherND", .kind = OpKind::kInjective, .min_operands = 2};
  int64_t batch_dims = 0;
  void Fields(AttributeVisitor& visit) { visit("batch_dims", batch_dims); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// How an update meets the element that is there. They apply in row-major order.
enum class Update { kReplace, kAdd, kMul, kMax, kMin };
inline void VisitUpdate(AttributeVisitor& visit, Update& update) {
  visit("update", update, {"replace", "add", "mul", "max", "min"});
}

// ScatterElements(x, indices, updates): x, updated where GatherElements reads.
struct ScatterElements {
  static constexpr OpTraits kTraits = {.name = "ScatterElements",
                                       .min_operands = 3};
  int64_t axis = 0;
  Update update = Update::kReplace;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    VisitUpdate(visit, update);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// ScatterND(x, indices, updates): x, updated where GatherND reads.
struct ScatterND {
  static constexpr OpTraits kTraits = {.name = "ScatterND", .min_operands = 3};
  Update update = Update::kReplace;
  void Fields(AttributeVisitor& visit) { VisitUpdate(visit, update); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_INDEXING_H_
