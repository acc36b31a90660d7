#ifndef GEARSHIFT_IR_OPS_CONV_TRANSPOSE_H_
#define GEARSHIFT_IR_OPS_CONV_TRANSPOSE_H_

#include <cstdint>
#include <span>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/window.h"

namespace ge::ir {

// ConvTranspose(x, filter, bias?) of [N, C, spatial...], [C, O / groups,
// size...] and [O]. Tap t of input position i adds to the output position
// i * stride + t * dilation - pad_before. Empty lists mean what they do in a
// Window.
struct ConvTranspose {
  static constexpr OpTraits kTraits = {.name = "ConvTranspose",
                                       .kind = OpKind::kContraction,
                                       .min_operands = 2,
                                       .max_operands = 3};
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  // Cut from the result before each axis, then after each. A negative amount
  // adds cells that hold only the bias.
  std::vector<int64_t> pads;
  int64_t groups = 1;
  void Fields(AttributeVisitor& visit) {
    visit("strides", strides);
    visit("dilations", dilations);
    visit("pads", pads);
    visit("groups", groups);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;

  // The axes of the convolution that this is the transpose of, whose `input` is
  // our result and whose `output` is x. For spatial extents that Infer accepts.
  std::vector<WindowAxis> Resolve(std::span<const int64_t> x,
                                  std::span<const int64_t> size) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CONV_TRANSPOSE_H_
