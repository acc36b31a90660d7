#ifndef GEARSHIFT_ENGINE_CPU_CONVOLUTION_H_
#define GEARSHIFT_ENGINE_CPU_CONVOLUTION_H_

#include <cstdint>

#include "engine/cpu/epilogue.h"
#include "engine/cpu/kernel_support.h"
#include "ir/ops/contractions.h"
#include "ir/ops/window.h"

// What the kernels of two-dimensional convolutions share.
namespace ge::cpu {

// A window over exact shapes.
struct WindowGeometry {
  // `input` is [N, C, H, W].
  WindowGeometry(const ir::Window& window, const ir::ValueType& input,
                 std::span<const int64_t> size);

  int64_t input_pixels() const { return y.input * x.input; }
  int64_t output_pixels() const { return y.output * x.output; }

  int64_t batch;
  ir::WindowAxis y;
  ir::WindowAxis x;
};

// How much of the padded input `outputs` consecutive windows cover.
inline int64_t Span(const ir::WindowAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
}

// The attributes of a Conv or IntegerConv.
const ir::Conv& ConvOf(const ir::Node& anchor);

// The step of such a node, apart from how its filter is packed.
struct Convolution {
  static absl::Status Check(const ir::Node& step);
  static absl::StatusOr<Convolution> Create(const ir::Node& step,
                                            const KernelContext& context);

  WindowGeometry Geometry(const ir::Operands& operands,
                          const ir::Types& results) const {
    return {op.window, input.type(operands, results),
            std::span(filter_dims).subspan(2)};
  }
  int64_t input_channels() const { return filter_dims[1] * op.groups; }
  int64_t output_channels() const { return filter_dims[0]; }

  ir::Conv op;
  Extents filter_dims;
  Isa isa;
  int64_t lanes;
  int threads;
  Source input;
  Epilogue epilogue;
  GeTensor filter;  // Packed by the kernel.
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONVOLUTION_H_
