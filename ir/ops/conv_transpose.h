#ifndef GEARSHIFT_IR_OPS_CONV_TRANSPOSE_H_
#define GEARSHIFT_IR_OPS_CONV_TRANSPOSE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/window.h"

namespace ge::ir {

struct ConvTranspose {
  static constexpr OpTraits kTraits = {
      .name = "ConvTranspose",
      .operands = "x, filter, bias?",
      .meaning =
          "Computes the transposed convolution of the float `x` of [N, C, "
          "spatial...] with `filter` of [C, O / groups, size...], and adds "
          "`bias` of [O]. Along each spatial axis, input position i and filter "
          "position t add to output position `i * stride + t * dilation - "
          "pad_before`. The result is [N, O, spatial...], with `(n - 1) * "
          "stride + (size - 1) * dilation + 1 - pad_before - pad_after` "
          "positions for n of the input.",
      .kind = OpKind::kContraction,
      .folding = Folding::kNever,
      .channels_first_operands = 2,
  };
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> pads;
  int64_t groups = 1;
  void Fields(AttributeVisitor& visit) {
    visit("strides", strides,
          "The stride along each spatial axis. An empty list means 1.");
    visit("dilations", dilations,
          "The dilation along each spatial axis. An empty list means 1.");
    visit("pads", pads,
          "How much is cut from the result before each spatial axis, then "
          "after each. A negative amount adds positions instead, and an empty "
          "list means 0.");
    visit("groups", groups,
          "The number of groups into which the input and output channels are "
          "divided. Each group of outputs reads only its own group of inputs.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  double Flops(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;

  // Returns the axes of the convolution that this op is the transpose of. Its
  // `input` is this op's result, and its `output` is x. Infer must have
  // accepted the extents.
  std::vector<WindowAxis> Resolve(std::span<const int64_t> x,
                                  std::span<const int64_t> size) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONV_TRANSPOSE_H_
