// Convolutions and pools. cuDNN takes the dense convolutions that it can, and
// one generated kernel does the rest.

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "engine/cuda/kernels.h"
#include "engine/cuda/layer_epilogue.h"
#include "ir/ops/contractions.h"
#include "ir/ops/pooling.h"

namespace ge::cuda {
namespace {

std::span<const int64_t> Spatial(const Array& image) {
  return std::span(image.dims).subspan(1, image.rank() - 2);
}

std::vector<ir::WindowAxis> WindowAxes(const BoundNode& step) {
  const ir::Op& op = *LayerOf(step).base();
  const auto input = Spatial(step.operands[0]);
  if (const auto* pool = op.As<ir::MaxPool>()) {
    return pool->window.Resolve(input, pool->size);
  }
  if (const auto* pool = op.As<ir::AveragePool>()) {
    return pool->window.Resolve(input, pool->size);
  }
  return op.As<ir::Conv>()->window.Resolve(input, Spatial(step.operands[1]));
}

}  // namespace

absl::Status WriteConvolution(BoundNode& step) {
  const std::vector<ir::WindowAxis> axes = WindowAxes(step);
  const Array& x = step.operands[0];
  const Array& y = step.results[0];
  const bool is_pointwise =
      step.operands[1].dims.back() == x.dims.back() &&
      std::ranges::all_of(axes, [](const ir::WindowAxis& axis) {
        return axis.size == 1 && axis.stride == 1 && axis.pad_before == 0 &&
               axis.output == axis.input;
      });
  bool taken = false;
  if (is_pointwise) {
    const Product product = {.rows = x.Count(0, x.rank() - 1),
                             .columns = y.dims.back(),
                             .depth = x.dims.back(),
                             .transpose_b = true};
    GE_ASSIGN_OR_RETURN(taken, OfferLayer(product, step));
  }
  if (!taken && axes.size() == 2) {
    const auto listed = [](const Array& array) {
      const Extents& dims = array.dims;
      return std::array{dims[0], dims[3], dims[1], dims[2]};
    };
    Convolution convolution = {.input = listed(x),
                               .filter = listed(step.operands[1]),
                               .output = listed(y)};
    for (size_t j = 0; j < axes.size(); ++j) {
      const ir::WindowAxis& axis = axes[j];
      // The library works out the output's extent, and rounds it down.
      const int64_t reach = (axis.output - 1) * axis.stride +
                            (axis.size - 1) * axis.dilation + 1 -
                            axis.pad_before - axis.input;
      convolution.strides[j] = axis.stride;
      convolution.dilations[j] = axis.dilation;
      convolution.pads_before[j] = axis.pad_before;
      convolution.pads_after[j] =
          std::clamp(axis.pad_before, reach, reach + axis.stride - 1);
    }
    GE_ASSIGN_OR_RETURN(taken, OfferLayer(convolution, step));
  }
  return taken ? absl::OkStatus() : WriteWindow(step);
}

absl::Status WriteWindow(BoundNode& step) {
  const Layer& layer = LayerOf(step);
  const auto* conv = layer.base()->As<ir::Conv>();
  const auto* average = layer.base()->As<ir::AveragePool>();
  const bool dense = conv != nullptr && !layer.depthwise();
  const Array& x = step.operands[0];
  const Array& y = step.results[0];
  const std::vector<ir::WindowAxis> axes = WindowAxes(step);
  const auto each = [&](int64_t ir::WindowAxis::* field) {
    Extents values;
    for (const ir::WindowAxis& axis : axes) values.push_back(axis.*field);
    return values;
  };
  const Array window = {.dims = each(&ir::WindowAxis::size)};
  if (window.count() > INT32_MAX) {
    return ResourceExhausted("a window of ", window.count(),
                             " cells is too large");
  }
  Extents paces;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    paces.push_back(window.Count(axis + 1, window.rank()));
  }

  const int width = dense ? 1 : VectorWidth(x.dtype, y.dims.back());
  KernelWriter out(step);
  out.Input("x", x);
  DeclareEpilogue(step, width, out);
  out.Constant("AXES", window.rank());
  out.Constant("TAPS", window.count());
  out.Constant("UNROLL",
               dense || window.count() > step.tuning().max_unrolled_taps
                   ? 1
                   : std::max<int64_t>(window.count(), 1));
  out.Number("inputs", x.dims.back());
  out.Number("outputs", y.dims.back());
  out.Numbers("input", each(&ir::WindowAxis::input));
  out.Numbers("output", each(&ir::WindowAxis::output));
  out.Numbers("stride", each(&ir::WindowAxis::stride));
  out.Numbers("dilation", each(&ir::WindowAxis::dilation));
  out.Numbers("before", each(&ir::WindowAxis::pad_before));
  out.Numbers("after", each(&ir::WindowAxis::pad_after));
  out.Line("constexpr int size[] = {", StrJoin(window.dims, ", "),
           "}, pace[] = {", StrJoin(paces, ", "), "};");
  const int64_t groups = conv ? conv->groups : 1;
  out.OptionalInput("filter", step.operand(1));
  out.Number("group_inputs", x.dims.back() / groups);
  out.Number("group_outputs", y.dims.back() / groups);
  out.Flag("DEPTHWISE", layer.depthwise());
  out.Flag("MAXIMUM", !conv && !average);
  out.Flag("AVERAGE", average != nullptr);
  out.Flag("COUNT_PADDING", average && average->count_padding);
  out.Include("window.cuh");
  out.LaunchForEach(conv ? "convolution" : "pool", y.count() / width);
  return absl::OkStatus();
}

}  // namespace ge::cuda
