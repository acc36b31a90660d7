#ifndef GEARSHIFT_IR_OPS_CONTRACTIONS_H_
#define GEARSHIFT_IR_OPS_CONTRACTIONS_H_

#include <cstdint>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/window.h"

// Sums of products.
namespace ge::ir {

// NumPy's matmul, after exchanging the last two axes of the operands that are
// marked as transposed.
struct MatMul {
  static constexpr OpTraits kTraits = {
      .name = "MatMul", .kind = OpKind::kContraction, .min_operands = 2};
  bool transpose_a = false;
  bool transpose_b = false;
  void Fields(AttributeVisitor& visit) {
    visit("transpose_a", transpose_a);
    visit("transpose_b", transpose_b);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Conv(x, filter, bias?) of [N, C, spatial...], [O, C / groups, size...] and
// [O].
struct Conv {
  static constexpr OpTraits kTraits = {.name = "Conv",
                                       .kind = OpKind::kContraction,
                                       .min_operands = 2,
                                       .max_operands = 3};
  Window window;
  int64_t groups = 1;
  void Fields(AttributeVisitor& visit) {
    window.Fields(visit);
    visit("groups", groups);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONTRACTIONS_H_
