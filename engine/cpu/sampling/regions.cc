// RoiAlign and RoiPool list the taps of a box's bins once for each axis, and
// then apply them to each channel, or to each block of channels. The arithmetic
// of boxes is the reference's, rounding included.
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "base/memory.h"
#include "engine/cpu/sampling/points_simd.h"
#include "engine/cpu/sampling/sampling.h"
#include "ir/ops/detection.h"

namespace ge::cpu {
namespace {

using ir::Node;

constexpr int64_t kMaxBoxSamples = 1 << 16;  // Along one axis.
// What a bin is taken to read, before the boxes are known.
constexpr int64_t kUsualBinTaps = 16;

// One axis of the image, and its bins.
struct BinnedAxis {
  int64_t extent;
  int64_t stride;  // In pixels.
  int64_t bins;
};

// Where the samples of RoiAlign lie along one axis of a box.
struct BoxSamples {
  BoxSamples(const ir::RoiAlign& op, float low, float high, int64_t bins) {
    const float shift = op.aligned ? 0.5F : 0;
    start = low * static_cast<float>(op.scale) - shift;
    const float length = high * static_cast<float>(op.scale) - shift - start;
    bin_size = (op.aligned ? length : std::max(length, 1.0F)) / bins;
    in_bin = op.samples > 0 ? op.samples : std::ceil(bin_size);
  }

  float start;
  float bin_size;
  float in_bin;
};

// Each op has three functions. They give the most taps that an axis can have,
// count those between the sides of a box, and append the taps of one bin.
int64_t MostTaps(const ir::RoiAlign& op, const BinnedAxis& axis) {
  // Unless their number is fixed, the samples of a bin that has several are
  // more than half a pixel apart.
  const int64_t samples = op.samples > 0 ? op.samples * axis.bins
                                         : 3 * (axis.extent + 2 + axis.bins);
  return 2 * std::min(samples, kMaxBoxSamples);
}

absl::StatusOr<double> CountTaps(const ir::RoiAlign& op, float low, float high,
                                 const BinnedAxis& axis) {
  const double samples =
      BoxSamples(op, low, high, axis.bins).in_bin * axis.bins;
  if (samples <= kMaxBoxSamples) {
    return axis.bins + std::clamp<double>(2 * samples, 0, MostTaps(op, axis));
  }
  return InvalidArgument("a box from ", low, " to ", high, " needs more than ",
                         kMaxBoxSamples, " samples");
}

Tap* AddBin(const ir::RoiAlign& op, float low, float high,
            const BinnedAxis& axis, int64_t bin, Tap* out) {
  const BoxSamples box(op, low, high, axis.bins);
  const auto last = static_cast<double>(axis.extent - 1);
  const double share = op.max ? 1 : 1.0 / box.in_bin;
  bool leaves_image = false;
  for (int64_t i = 0; i < box.in_bin; ++i) {
    const double at =
        box.start + bin * box.bin_size + (i + 0.5F) * box.bin_size / box.in_bin;
    if (!(at >= -1 && at <= last + 1)) {
      leaves_image = true;
      continue;
    }
    const double index = std::clamp(at, 0.0, last);
    const auto below = static_cast<int64_t>(index);
    *out++ = {below * axis.stride,
              static_cast<float>(share * (1 - (index - below)))};
    *out++ = {std::min(below + 1, axis.extent - 1) * axis.stride,
              static_cast<float>(share * (index - below))};
  }
  // All samples outside the image give the same terms, so one stands for them.
  if (leaves_image) {
    *out++ = {0, 0};
    *out++ = {axis.extent > 1 ? axis.stride : 0, 0};
  }
  return out;
}

// Neighbouring bins share one pixel at most.
int64_t MostTaps(const ir::RoiPool& /*op*/, const BinnedAxis& axis) {
  return axis.extent + axis.bins;
}

absl::StatusOr<double> CountTaps(const ir::RoiPool& op, float low, float high,
                                 const BinnedAxis& axis) {
  return axis.bins + std::fmin(std::abs((high - low) * op.scale), axis.extent);
}

Tap* AddBin(const ir::RoiPool& op, float low, float high,
            const BinnedAxis& axis, int64_t bin, Tap* out) {
  const float start = std::round(low * static_cast<float>(op.scale));
  const float end = std::round(high * static_cast<float>(op.scale));
  const float size = std::max(end - start + 1, 1.0F) / axis.bins;
  const auto confine = [&](double offset) {
    return static_cast<int64_t>(
        std::fmin(std::fmax(offset + start, 0), axis.extent));
  };
  const int64_t last = confine(std::ceil((bin + 1) * size));
  for (int64_t at = confine(std::floor(bin * size)); at < last; ++at) {
    *out++ = {at * axis.stride, 1};
  }
  return out;
}

bool TakesMaxima(const ir::RoiAlign& op) { return op.max; }
bool TakesMaxima(const ir::RoiPool& /*op*/) { return true; }

template <typename Op>
struct BoundRegions {
  absl::Status operator()(const Frame& frame) const {
    double taps = 0;
    for (int64_t box = 0; box < boxes; ++box) {
      const int64_t image = ImageOf(frame, box);
      if (image < -images || image >= images) {
        return InvalidArgument("index ", image, " is out of range for extent ",
                               images);
      }
      const float* corners = frame.operand<float>(1) + 4 * box;
      GE_ASSIGN_OR_RETURN(const double rows,
                          CountTaps(op, corners[1], corners[3], y));
      GE_ASSIGN_OR_RETURN(const double columns,
                          CountTaps(op, corners[0], corners[2], x));
      taps += rows * columns;
    }
    // The boxes take turns on a few planes, which then stay in the cache.
    const auto work = static_cast<int64_t>(std::min(taps * planes, 0x1p60));
    const int threads = frame.pool.threads();
    const int64_t box_cuts = CutsOfWork(boxes, least_plane_cuts, work, threads);
    const int64_t plane_cuts =
        std::max(least_plane_cuts, CutsOfWork(planes, box_cuts, work, threads));
    ForTasks(frame.pool, plane_cuts * box_cuts, work,
             [&](int64_t task, int worker) {
               const Range share = PartOf(boxes, box_cuts, task % box_cuts);
               for (int64_t box = share.begin; box < share.end; ++box) {
                 RunBox(frame, worker, box,
                        PartOf(planes, plane_cuts, task / box_cuts));
               }
             });
    return absl::OkStatus();
  }

  int64_t ImageOf(const Frame& frame, int64_t box) const {
    return index_type == DT_INT64 ? frame.operand<int64_t>(2)[box]
                                  : frame.operand<int32_t>(2)[box];
  }

  Bins ListBins(float low, float high, const BinnedAxis& axis,
                uint8_t* scratch) const {
    const std::span starts(reinterpret_cast<int64_t*>(scratch), axis.bins + 1);
    auto* taps = reinterpret_cast<Tap*>(scratch + starts.size_bytes());
    starts[0] = 0;
    for (int64_t bin = 0; bin < axis.bins; ++bin) {
      starts[bin + 1] =
          AddBin(op, low, high, axis, bin, taps + starts[bin]) - taps;
    }
    return {taps, starts};
  }

  void RunBox(const Frame& frame, int worker, int64_t box, Range share) const {
    uint8_t* scratch = frame.scratch + worker * worker_bytes();
    const float* corners = frame.operand<float>(1) + 4 * box;
    const Bins rows = ListBins(corners[1], corners[3], y, scratch);
    const Bins columns =
        ListBins(corners[0], corners[2], x, scratch + AxisBytes(y));
    const int64_t first = FromStart(ImageOf(frame, box), images) * planes;
    for (int64_t i = share.begin; i < share.end; ++i) {
      routines.pool_bins[pixel_size > 1 ? 1 : 0](
          frame.operand<float>(0) +
              (first + i) * y.extent * x.extent * pixel_size,
          rows, columns, TakesMaxima(op),
          frame.result<float>() +
              (box * planes + i) * y.bins * x.bins * pixel_size);
    }
  }

  int64_t AxisBytes(const BinnedAxis& axis) const {
    return RoundUp(
        (axis.bins + 1) * sizeof(int64_t) + MostTaps(op, axis) * sizeof(Tap),
        kAlignment);
  }
  int64_t worker_bytes() const { return AxisBytes(y) + AxisBytes(x); }

  Op op;
  const PointRoutines& routines;
  DataType index_type;
  BinnedAxis y;
  BinnedAxis x;
  int64_t images;
  int64_t planes;  // Of one image.
  int64_t pixel_size;
  int64_t boxes;
  int64_t least_plane_cuts = 1;  // For the planes of a task to fit the cache.
};

template <typename Op>
absl::StatusOr<Launch> BindRegions(const Op& op, Isa isa,
                                   const Blocking& blocking, int threads,
                                   const ir::Operands& operands,
                                   const ir::Types& results) {
  const Extents in = *operands[0].StaticShape();
  if (Product(in) == 0) return InvalidArgument("the input must not be empty");
  const int64_t pixel_size = operands[0].storage ? LanesOf(isa) : 1;
  BoundRegions<Op> bound = {.op = op,
                            .routines = PointRoutinesFor(isa),
                            .index_type = operands[2].dtype,
                            .y = {in[2], in[3], op.height},
                            .x = {in[3], 1, op.width},
                            .images = in[0],
                            .planes = CeilDiv(in[1], pixel_size),
                            .pixel_size = pixel_size,
                            .boxes = results[0].dim(0).value()};
  // With fewer planes, listing the bins again would cost more than it saves.
  constexpr int64_t kLeastPlanes = 4;
  const int64_t fitting = blocking.l2_floats() / (in[2] * in[3] * pixel_size);
  bound.least_plane_cuts =
      CeilDiv(bound.planes, std::max(fitting, kLeastPlanes));
  const int64_t scratch = threads * bound.worker_bytes();
  return Launch{.run = std::move(bound), .scratch_bytes = scratch};
}

absl::Status CheckRegions(bool blocked, const Node& node,
                          const KernelContext& context) {
  const ir::ValueType& x = node.operand(0)->type;
  const ir::ValueType& y = node.result()->type;
  GE_RETURN_IF_ERROR(Needs(
      x.dtype == DT_FLOAT && x.shape && node.operand(1)->type.dtype == DT_FLOAT,
      "float32"));
  if (blocked) return Needs(IsImage(x), "a known number of channels");
  return Needs(
      !IsWorthBlocking(x, y.dim(0) * y.dim(2) * y.dim(3) * kUsualBinTaps,
                       context.isa()),
      "few channels or few boxes");
}

template <typename Op>
void AddRegionKernelsOf(KernelRegistry& registry) {
  const auto create = [](const Node& node,
                         KernelContext& context) -> absl::StatusOr<Binder> {
    return std::bind_front(BindRegions<Op>, *node.As<Op>(), context.isa(),
                           Blocking(context.processor()),
                           context.pool.threads());
  };
  registry.Add({Float32Key(Op::kTraits.name, FORMAT_ND, "bins"),
                std::bind_front(CheckRegions, false), create});
  registry.Add({Float32Key(Op::kTraits.name, FORMAT_NC1HWC0, "bins"),
                std::bind_front(CheckRegions, true), create, IsFirstOperand});
}

}  // namespace

void AddRegionKernels(KernelRegistry& registry) {
  AddRegionKernelsOf<ir::RoiAlign>(registry);
  AddRegionKernelsOf<ir::RoiPool>(registry);
}

}  // namespace ge::cpu
