// GridSample works out the taps of a tile of points once, and then applies them
// to each channel, or to each block of channels.
#include "ir/ops/grid_sample.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "engine/cpu/sampling/points_simd.h"
#include "engine/cpu/sampling/sampling.h"
#include "ir/ops/window_cells.h"

namespace ge::cpu {
namespace {

using ir::GridSample;
using ir::Node;

int64_t AxisTapsOf(const GridSample& op) {
  if (op.mode == ir::Interpolation::kNearest) return 1;
  return op.mode == ir::Interpolation::kLinear ? 2 : 4;
}

GridGeometry::Padding PaddingOf(const GridSample& op) {
  using enum GridGeometry::Padding;
  if (op.padding == GridSample::Padding::kZeros) return kZeros;
  return op.padding == GridSample::Padding::kEdge ? kEdge : kReflect;
}

struct BoundGridSample {
  absl::Status operator()(const Frame& frame) const {
    ForTasks(frame.pool, images * tile_cuts * plane_cuts,
             work() / kTapsPerOperation, [&](int64_t task, int worker) {
               const int64_t image = task / plane_cuts / tile_cuts;
               const Range share =
                   PartOf(tiles(), tile_cuts, task / plane_cuts % tile_cuts);
               for (int64_t tile = share.begin; tile < share.end; ++tile) {
                 RunTile(frame, worker, image, tile * kTilePoints,
                         PartOf(planes, plane_cuts, task % plane_cuts));
               }
             });
    return absl::OkStatus();
  }

  void RunTile(const Frame& frame, int worker, int64_t image, int64_t first,
               Range share) const {
    auto* weights =
        reinterpret_cast<float*>(frame.scratch + worker * worker_bytes());
    const PointTaps tile = {
        .points = std::min(kTilePoints, points - first),
        .taps = taps,
        .offsets = reinterpret_cast<int32_t*>(weights + taps * kTilePoints),
        .weights = weights};
    routines.find_taps(
        {axes, AxisTapsOf(op), op.range == GridSample::Range::kIndices,
         PaddingOf(op)},
        frame.operand<float>(1) + (image * points + first) * axes.size(), tile);
    for (int64_t i = share.begin; i < share.end; ++i) {
      const int64_t plane = image * planes + i;
      routines.sample[pixel_size > 1 ? 1 : 0](
          frame.operand<float>(0) + plane * pixels * pixel_size, tile,
          frame.result<float>() + (plane * points + first) * pixel_size);
    }
  }

  int64_t tiles() const { return CeilDiv(points, kTilePoints); }
  // Finding the taps counts as one more plane, and a scattered read as two
  // taps.
  int64_t work() const { return 2 * images * (planes + 1) * points * taps; }
  int64_t worker_bytes() const { return 2 * taps * kTilePoints * kFloatBytes; }

  GridSample op;
  const PointRoutines& routines;
  int64_t images;
  int64_t planes;  // Of one image.
  int64_t pixels;
  int64_t pixel_size;
  int64_t points;
  std::vector<GridAxis> axes;
  int64_t taps = 1;
  int64_t tile_cuts = 1;
  int64_t plane_cuts = 1;
};

absl::StatusOr<Launch> BindGridSample(const GridSample& op, Isa isa,
                                      int threads, const ir::Operands& operands,
                                      const ir::Types& results) {
  const Extents in = *operands[0].StaticShape();
  const Extents out = *results[0].StaticShape();
  if (Product(in) == 0) {
    return Launch{[bytes = StoredBytes(results[0])](const Frame& frame) {
      std::fill_n(frame.results[0], bytes, 0);
      return absl::OkStatus();
    }};
  }
  const int64_t pixel_size = operands[0].storage ? LanesOf(isa) : 1;
  BoundGridSample bound = {.op = op,
                           .routines = PointRoutinesFor(isa),
                           .images = in[0],
                           .planes = CeilDiv(in[1], pixel_size),
                           .pixels = Product(ir::Spatial(in)),
                           .pixel_size = pixel_size,
                           .points = Product(ir::Spatial(out))};
  GE_RETURN_IF_ERROR(CheckPlaneSize(bound.pixels));
  const float shift = op.range == GridSample::Range::kEdges ? 1 : 0;
  for (const int64_t extent : ir::Spatial(in)) {
    const int64_t span = shift == 0 ? extent - 1 : extent;
    bound.axes.push_back({extent, static_cast<float>(span), shift});
    bound.taps *= AxisTapsOf(op);
  }
  bound.tile_cuts = CutsOfWork(bound.tiles(), in[0], bound.work(), threads);
  bound.plane_cuts =
      CutsOfWork(bound.planes, in[0] * bound.tile_cuts, bound.work(), threads);
  const int64_t scratch = threads * bound.worker_bytes();
  return Launch{.run = std::move(bound), .scratch_bytes = scratch};
}

absl::Status CheckGridSample(bool blocked, const Node& node,
                             const KernelContext& context) {
  const ir::ValueType& x = node.operand(0)->type;
  const ir::ValueType& y = node.result()->type;
  GE_RETURN_IF_ERROR(Needs(IsAllFloat32(node) && x.rank() <= 2 + kMaxGridRank,
                           "float32 in up to three dimensions"));
  if (!IsImage(x) || !IsImage(y)) return Needs(!blocked, "images");
  const int64_t taps = AxisTapsOf(*node.As<GridSample>());
  return Needs(blocked || !IsWorthBlocking(
                              x, y.dim(0) * y.dim(2) * y.dim(3) * (taps * taps),
                              context.isa()),
               "few channels or few points");
}

absl::StatusOr<Binder> CreateGridSample(const Node& node,
                                        KernelContext& context) {
  return std::bind_front(BindGridSample, *node.As<GridSample>(), context.isa(),
                         context.pool.threads());
}

}  // namespace

void AddGridSampleKernels(KernelRegistry& registry) {
  registry.Add({Float32Key("GridSample", FORMAT_ND, "points"),
                std::bind_front(CheckGridSample, false), CreateGridSample});
  registry.Add({Float32Key("GridSample", FORMAT_NC1HWC0, "points"),
                std::bind_front(CheckGridSample, true), CreateGridSample,
                IsFirstOperand});
}

}  // namespace ge::cpu
