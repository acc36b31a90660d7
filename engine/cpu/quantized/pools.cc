// MaxPool of bytes, and the mean of each plane of dequantised bytes.
#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/quantized/bytes_simd.h"
#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/sweep/code.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reductions.h"

namespace ge::cpu {
namespace {

struct ByteMaxPool {
  ir::MaxPool op;
  Isa isa;
  int threads;

  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& /*results*/) const {
    const WindowGeometry window(op.window, operands[0], op.size);
    const int64_t lanes = LanesOf(isa);
    const BytePlanes planes = {window.batch, StoredDims(operands[0])[1],
                               window.y.output, window.x.output};
    ScratchLayout line;
    line.Add<uint8_t>(Span(window.x, window.x.output) * lanes);
    auto run = [=, max_pool = ByteRoutinesFor(isa).max_pool,
                is_signed = operands[0].dtype == DT_INT8](const Frame& frame) {
      const int64_t work = planes.images * planes.blocks *
                           window.output_pixels() *
                           (window.y.size + window.x.size) * 2;
      ForPlaneParts(
          frame.pool, planes, work, [&](int64_t plane, Range rows, int worker) {
            max_pool({frame.operands[0] + plane * window.input_pixels() * lanes,
                      RunOf(window.y, rows), RunOf(window.x, {0, planes.width}),
                      is_signed, frame.scratch + worker * line.bytes(),
                      frame.results[0] + (plane * planes.rows + rows.begin) *
                                             planes.width * lanes});
          });
      return absl::OkStatus();
    };
    return Launch{.run = run, .scratch_bytes = threads * line.bytes()};
  }
};

absl::Status CheckByteMaxPool(const ir::Node& node,
                              const KernelContext& /*context*/) {
  const ir::ValueType& x = node.operand(0)->type;
  GE_RETURN_IF_ERROR(Needs(IsByte(x.dtype) && IsImage(x), "an image of bytes"));
  const ir::MaxPool& op = *node.As<ir::MaxPool>();
  return NeedsWindowThatFits(op.window, op.size);
}

absl::StatusOr<Binder> CreateByteMaxPool(const ir::Node& node,
                                         KernelContext& context) {
  return ByteMaxPool{*node.As<ir::MaxPool>(), context.isa(),
                     context.pool.threads()};
}

struct ByteMean {
  Source bytes;
  Source scale;
  std::optional<Source> zero;
  bool is_signed;
  Isa isa;

  void MeanOf(const Frame& frame, int64_t plane, int64_t pixels) const {
    constexpr int64_t kMaxSummed = 1 << 23;
    const int64_t lanes = LanesOf(isa);
    const uint8_t byte = zero ? *zero->bytes(frame) : 0;
    std::array<int64_t, kMaxLanes> totals;
    totals.fill(-pixels * (is_signed ? static_cast<int8_t>(byte) : byte));
    for (int64_t first = 0; first < pixels; first += kMaxSummed) {
      std::array<int32_t, kMaxLanes> sums;
      ByteRoutinesFor(isa).sum_pixels(
          bytes.bytes(frame) + (plane * pixels + first) * lanes,
          std::min(kMaxSummed, pixels - first), is_signed, sums.data());
      for (int64_t i = 0; i < lanes; ++i) totals[i] += sums[i];
    }
    const double factor = *scale.floats(frame) / static_cast<double>(pixels);
    for (int64_t i = 0; i < lanes; ++i) {
      frame.result<float>()[plane * lanes + i] =
          static_cast<float>(static_cast<double>(totals[i]) * factor);
    }
  }

  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& results) const {
    const Extents dims = StoredDims(bytes.type(operands, results));
    return Launch{[this, planes = BytePlanes{dims[0], dims[1], 1, 1},
                   pixels = dims[2] * dims[3]](const Frame& frame) {
      ForPlaneParts(
          frame.pool, planes, planes.images * planes.blocks * pixels,
          [&](int64_t plane, Range, int) { MeanOf(frame, plane, pixels); });
      return absl::OkStatus();
    }};
  }
};

absl::Status CheckByteMean(const ir::Node& step,
                           const KernelContext& /*context*/) {
  const std::vector<const ir::Node*> members = MembersOf(step);
  return Needs(members.size() == 2 && step.results().size() == 1 &&
                   IsMeanOfBytes(*members[1]),
               "the mean of dequantised planes");
}

absl::StatusOr<Binder> CreateByteMean(const ir::Node& step,
                                      KernelContext& context) {
  const ir::Node& dequantize = *MembersOf(step)[0];
  ByteMean kernel = {.is_signed = dequantize.operand(0)->type.dtype == DT_INT8,
                     .isa = context.isa()};
  GE_ASSIGN_OR_RETURN(kernel.bytes, Source::Of(*dequantize.operand(0), step));
  GE_ASSIGN_OR_RETURN(kernel.scale, Source::Of(*dequantize.operand(1), step));
  if (const ir::Value* zero = dequantize.operand(2)) {
    GE_ASSIGN_OR_RETURN(kernel.zero, Source::Of(*zero, step));
  }
  return kernel;
}

}  // namespace

bool IsMeanOfBytes(const ir::Node& mean) {
  if (!mean.Is<ir::ReduceMean>() || mean.operands().size() != 1) return false;
  const ir::ValueType& image = mean.operand(0)->type;
  const ir::Node* dequantize = mean.operand(0)->producer();
  if (!image.storage || !mean.result()->type.storage ||
      image.dtype != DT_FLOAT || dequantize == nullptr ||
      !dequantize->Is<ir::Dequantize>() ||
      !IsPerTensorQuantization(*dequantize) ||
      !dequantize->operand(0)->type.storage ||
      !IsByte(dequantize->operand(0)->type.dtype)) {
    return false;
  }
  Extents axes = mean.As<ir::ReduceMean>()->axes;
  for (int64_t& axis : axes) axis = FromStart(axis, 4);
  return std::ranges::is_permutation(axes, Extents{2, 3});
}

void AddBytePoolKernels(KernelRegistry& registry) {
  registry.Add({KeyOf("MaxPool", DT_INT8, FORMAT_NC1HWC0, "bytes"),
                CheckByteMaxPool, CreateByteMaxPool, IsFirstOperand});
  registry.Add({KeyOf("Fused", DT_INT8, FORMAT_NC1HWC0, "mean_of_bytes"),
                CheckByteMean, CreateByteMean, IsBlockedOperand});
}

}  // namespace ge::cpu
