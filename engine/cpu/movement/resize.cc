// Resampling of an image's height and width.
#include "ir/ops/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/cpu/conv/window_simd.h"
#include "engine/cpu/kernel_support.h"
#include "ir/emit.h"

namespace ge::cpu {
namespace {

using ir::Node;

// The scale for each axis of the image. It is 0 where the scale follows from
// the extents.
using Scales = std::array<double, 4>;

absl::StatusOr<Scales> ScalesOf(const Node& node) {
  const std::vector<int64_t>& axes = node.As<ir::Resize>()->axes;
  const auto given = ir::emit::ConstantNumbers(node.operand(2));
  const auto is_usable = [](double scale) {
    return scale > 0 && std::isfinite(scale);
  };
  GE_RETURN_IF_ERROR(Needs(
      !node.operand(2) || (given && std::ranges::all_of(*given, is_usable)),
      "constant, positive scales"));
  Scales scales = {};
  for (size_t i = 0; given && i < axes.size(); ++i) {
    scales[FromStart(axes[i], 4)] = (*given)[i];
  }
  return scales;
}

// The filter taps of every output position along one axis. Taps of weight 0 are
// left out.
struct AxisTaps {
  AxisTaps(const ir::AxisSamples& samples, int64_t output, int64_t stride) {
    for (int64_t i = 0; i < output; ++i) {
      for (int64_t t = i * samples.taps; t < (i + 1) * samples.taps; ++t) {
        if (samples.weights[t] == 0) continue;
        taps.push_back({samples.indices[t] * stride,
                        static_cast<float>(samples.weights[t])});
      }
      starts.push_back(std::ssize(taps));
    }
  }

  std::vector<Tap> taps;
  Extents starts = {0};
};

struct ResizeKernel {
  ir::Resize op;
  Scales scales;
  Isa isa;

  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& results) const {
    const Extents in = StoredDims(operands[0]);
    const Extents out = StoredDims(results[0]);
    if (Product(in) == 0)
      return InvalidArgument("cannot resize an empty tensor");
    const auto along = [&](int axis) {
      return ir::Resize::Axis{in[axis], out[axis], scales[axis]};
    };
    GE_ASSIGN_OR_RETURN(const auto samples,
                        op.Samples(std::array{along(2), along(3)}));
    const int64_t lanes = LanesOf(isa);
    return Launch{[y = AxisTaps(samples[0], out[2], in[3] * lanes),
                   x = AxisTaps(samples[1], out[3], lanes),
                   resample = WindowRoutinesFor(isa).resample, in, out,
                   lanes](const Frame& frame) {
      const int64_t rows = out[0] * out[1] * out[2];
      // Four tasks for each thread are an estimate: enough to even out a slow
      // thread, and cheap to hand out.
      const int64_t tasks = std::min<int64_t>(rows, 4 * frame.pool.threads());
      ForTasks(frame.pool, tasks, Product(out), [&](int64_t task, int) {
        const Range share = PartOf(rows, tasks, task);
        for (int64_t row = share.begin; row < share.end; ++row) {
          const int64_t* start = &y.starts[row % out[2]];
          resample(
              {frame.operand<float>(0) + row / out[2] * in[2] * in[3] * lanes,
               std::span(y.taps).subspan(start[0], start[1] - start[0]),
               x.taps.data(), x.starts,
               frame.result<float>() + row * out[3] * lanes});
        }
      });
      return absl::OkStatus();
    }};
  }
};

absl::Status CheckResize(const Node& node, const KernelContext& /*context*/) {
  using Coordinates = ir::Resize::Coordinates;
  const ir::ValueType& x = node.operand(0)->type;
  const ir::Resize& op = *node.As<ir::Resize>();
  GE_RETURN_IF_ERROR(
      Needs(x.dtype == DT_FLOAT && IsImage(x), "a float32 image"));
  GE_RETURN_IF_ERROR(
      Needs(op.coordinates != Coordinates::kRegion, "no region"));
  GE_ASSIGN_OR_RETURN(const Scales scales, ScalesOf(node));
  const auto is_kept = [&](int64_t axis) {
    const bool is_listed = std::ranges::any_of(
        op.axes, [&](int64_t listed) { return FromStart(listed, 4) == axis; });
    return !is_listed || (node.result()->type.dim(axis) == x.dim(axis) &&
                          (scales[axis] == 0 || scales[axis] == 1));
  };
  return Needs(is_kept(0) && is_kept(1),
               "the batch and the channels to be kept");
}

absl::StatusOr<Binder> CreateResize(const Node& node, KernelContext& context) {
  GE_ASSIGN_OR_RETURN(const Scales scales, ScalesOf(node));
  return ResizeKernel{*node.As<ir::Resize>(), scales, context.isa()};
}

}  // namespace

void AddResizeKernels(KernelRegistry& registry) {
  registry.Add({Float32Key("Resize", FORMAT_NC1HWC0, "resample"), CheckResize,
                CreateResize, IsFirstOperand});
}

}  // namespace ge::cpu
