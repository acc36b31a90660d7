#include "engine/cpu/convolution.h"

#include <vector>

#include "engine/cpu/panels.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {

WindowGeometry::WindowGeometry(const ir::Window& window,
                               const ir::ValueType& input,
                               std::span<const int64_t> size) {
  const Extents dims = *input.StaticShape();
  const std::vector<ir::WindowAxis> axes =
      window.Resolve(std::span(dims).subspan(2), size);
  batch = dims[0];
  y = axes[0];
  x = axes[1];
}

const ir::Conv& ConvOf(const ir::Node& anchor) {
  const auto* integer = anchor.As<ir::IntegerConv>();
  return integer ? integer->conv : *anchor.As<ir::Conv>();
}

absl::Status Convolution::Check(const ir::Node& step) {
  const ir::Node& conv = AnchorOf(step);
  GE_RETURN_IF_ERROR(
      Needs(IsImage(conv.operand(0)->type) && IsImage(conv.result()->type),
            "two spatial axes and a known number of channels"));
  if (conv.Is<ir::IntegerConv>()) return ZeroPoints::Check(conv);
  GE_RETURN_IF_ERROR(Needs(IsAllFloat32(conv), "float32"));
  return Needs(conv.operand(1)->constant() &&
                   (!conv.operand(2) || conv.operand(2)->constant()),
               "a constant filter and bias");
}

absl::StatusOr<Convolution> Convolution::Create(const ir::Node& step,
                                                const KernelContext& context) {
  const ir::Node& anchor = AnchorOf(step);
  Convolution conv = {.op = ConvOf(anchor),
                      .filter_dims = StoredDims(anchor.operand(1)->type),
                      .isa = context.isa,
                      .lanes = LanesOf(context.isa),
                      .threads = context.pool.threads()};
  GE_ASSIGN_OR_RETURN(conv.input, Source::Of(*anchor.operand(0), step));
  GE_ASSIGN_OR_RETURN(conv.epilogue, Epilogue::Create(step, context));
  return conv;
}

}  // namespace ge::cpu
