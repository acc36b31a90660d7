#ifndef GEARSHIFT_IR_OPS_CONTRACTIONS_H_
#define GEARSHIFT_IR_OPS_CONTRACTIONS_H_

#include <cstdint>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/window.h"

// Sums of products.
namespace ge::ir {

struct MatMul {
  static constexpr OpTraits kTraits = {
      .name = "MatMul",
      .operands = "a, b",
      .meaning =
          "Multiplies the float or integer matrices `a` of [..., M, K] and `b` "
          "of [..., K, N], and gives [..., M, N]. As in NumPy's `matmul`, the "
          "leading axes broadcast, and an operand of rank 1 is a vector that "
          "adds no axis to the result.",
      .kind = OpKind::kContraction,
      .folding = Folding::kEstimated,
  };
  bool transpose_a = false;
  bool transpose_b = false;
  void Fields(AttributeVisitor& visit) {
    visit("transpose_a", transpose_a,
          "Exchanges the last two axes of `a` first.");
    visit("transpose_b", transpose_b,
          "Exchanges the last two axes of `b` first.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  double Flops(const Operands& in, const ValueType& result) const;
  double FoldingWork(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct Conv {
  static constexpr OpTraits kTraits = {
      .name = "Conv",
      .operands = "x, filter, bias?",
      .meaning =
          "Convolves `x` of [N, C, spatial...] with `filter` of [O, C / "
          "groups, size...], and adds `bias` of [O]. The result is [N, O, "
          "spatial...]. As in ONNX, the filter is not mirrored, and padding "
          "holds zeros.",
      .kind = OpKind::kContraction,
      .folding = Folding::kEstimated,
      .channels_first_operands = 2,
  };
  Window window;
  int64_t groups = 1;
  void Fields(AttributeVisitor& visit) {
    window.Fields(visit);
    visit("groups", groups,
          "The number of groups into which the input and output channels are "
          "divided. Each group of outputs reads only its own group of inputs.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  double Flops(const Operands& in, const ValueType& result) const;
  double FoldingWork(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;
  Blobs NamedBlobs(const Operands& in, const Types& out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONTRACTIONS_H_
