#ifndef GEARSHIFT_ENGINE_CPU_CONV_CONVOLUTION_H_
#define GEARSHIFT_ENGINE_CPU_CONV_CONVOLUTION_H_

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/cpu/conv/window_simd.h"
#include "engine/cpu/gemm/epilogue.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/gemm/paired.h"
#include "engine/cpu/gemm/panels.h"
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

// The planes of an input as a product reads them: copied to scratch memory if
// `region` reaches outside them or they must be packed, and else in place.
class PaddedInput {
 public:
  // The region's pixel size counts the words that the product reads.
  PaddedInput(const PaddedCopy& region, int64_t images, int64_t blocks,
              const Microkernel& microkernel, Isa isa);
  // The region is all that `window` covers.
  PaddedInput(const WindowGeometry& window, int64_t pixel_size, int64_t blocks,
              const Microkernel& microkernel, Isa isa);

  int64_t width() const { return region_.width; }
  int64_t plane_size() const {
    return region_.rows * region_.width * region_.pixel_size;
  }
  absl::StatusOr<int64_t> ScratchBytes() const;

  // The segments of a window over `channels`, in the order of PackFilter().
  // Taps before `first` are left out. Each array has a value for y and one for
  // x.
  std::vector<GemmSegment> Segments(int64_t channels,
                                    std::array<int64_t, 2> size,
                                    std::array<int64_t, 2> dilation = {1, 1},
                                    std::array<int64_t, 2> first = {}) const;

  // Where the window of each output pixel starts. It is empty if they start at
  // consecutive pixels.
  Extents WindowOffsets(const WindowGeometry& window) const;

  // Each byte of the padding is `zero`.
  const float* Prepare(const Frame& frame, const float* input,
                       uint8_t zero = 0) const;
  // Whether the floats that Prepare() gave hold neither NaN nor an infinity.
  bool IsFinite(const Frame& frame, const float* prepared) const;

 private:
  PaddedCopy region_;
  int64_t images_;
  int64_t planes_;
  const Microkernel* microkernel_;
  Isa isa_;
  bool copies_;
};

// The attributes of a Conv or IntegerConv.
const ir::Conv& ConvOf(const ir::Node& anchor);

// The shape of a convolution's filter, once groups that do not fill channel
// blocks have been merged.
FilterShape MergedShape(const ir::Node& anchor, int64_t lanes);
bool MergesGroups(const ir::Node& anchor, int64_t lanes);
// A filter of `groups` as a block-diagonal one of that shape. It has kFiller
// off the diagonal.
absl::StatusOr<GeTensor> MergeGroups(const GeTensor& filter, int64_t groups,
                                     const FilterShape& shape);

// The filter of `anchor` as the products of a direct convolution read it.
absl::StatusOr<GeTensor> PackDirect(const ir::Node& anchor,
                                    const FilterShape& shape,
                                    const Microkernel& microkernel,
                                    KernelContext& context);
// A vector for each channel block and tap.
absl::StatusOr<GeTensor> PackDepthwise(const ir::Value& filter,
                                       KernelContext& context);

// What every kernel keeps for the step of a Conv or IntegerConv.
struct Convolution {
  // Whether `step` is a Conv that the float32 kernels can take.
  static absl::Status Check(const ir::Node& step);
  static absl::StatusOr<Convolution> Create(const ir::Node& step,
                                            const ir::Node& anchor,
                                            const KernelContext& context);

  // Sets the filter as PackDirect() gives it, or balanced and with a pairing.
  absl::Status PackDirectOrPair(const ir::Node& anchor,
                                const FilterShape& shape,
                                const Microkernel& microkernel,
                                KernelContext& context);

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
  Blocking blocking;
  int64_t lanes;
  int threads;
  Source input;
  Epilogue epilogue;
  GeTensor filter;  // Packed by the kernel.
  std::optional<Pairing> pairing;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_CONVOLUTION_H_
