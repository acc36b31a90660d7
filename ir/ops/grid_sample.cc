#include "ir/ops/grid_sample.h"

#include <cmath>
#include <utility>
#include <vector>

#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/window_cells.h"

namespace ge::ir {
namespace {

constexpr double kCubicCoefficient = -0.75;

struct Tap {
  int64_t cell;
  double weight;
};
using Taps = std::vector<Tap>;

template <typename Float>
Float ToIndex(GridSample::Range range, Float coordinate, Float extent) {
  if (range == GridSample::Range::kIndices) return coordinate;
  return range == GridSample::Range::kEdges
             ? ((coordinate + 1) * extent - 1) / 2
             : (coordinate + 1) / 2 * (extent - 1);
}

// Brings an index into the axis, unless zeros lie outside it.
double Confine(const GridSample& op, double index, int64_t extent) {
  if (op.padding == GridSample::Padding::kZeros) return index;
  if (op.padding == GridSample::Padding::kReflect) {
    const double margin = op.range == GridSample::Range::kEdges ? 0.5 : 0;
    const double span = extent - 1 + 2 * margin;
    index = std::abs(std::remainder(index + margin, 2 * span)) - margin;
  }
  return std::fmin(std::fmax(index, 0), extent - 1);
}

// The cells of one axis that a sample at `index` reads.
void FindAxisTaps(const GridSample& op, double index, int64_t extent,
                  Taps& taps) {
  taps.clear();
  const auto add = [&](double cell, double weight) {
    cell = Confine(op, cell, extent);
    if (cell >= 0 && cell < extent && weight != 0) {
      taps.push_back({static_cast<int64_t>(cell), weight});
    }
  };
  if (op.mode != Interpolation::kCubic) index = Confine(op, index, extent);
  if (op.mode == Interpolation::kNearest) return add(std::nearbyint(index), 1);
  const int radius = op.mode == Interpolation::kCubic ? 2 : 1;
  const double below = std::floor(index);
  for (int i = 1 - radius; i <= radius; ++i) {
    add(below + i,
        InterpolationWeight(op.mode, kCubicCoefficient, index - below - i));
  }
}

// Finds the cells of a plane that a point reads.
class PointSampler {
 public:
  PointSampler(const GridSample& op, std::span<const int64_t> extents)
      : op_(op), extents_(extents) {}

  const Taps& TapsOf(const double* point) {
    taps_.assign(1, {0, 1});
    for (size_t axis = 0; axis < extents_.size(); ++axis) {
      const int64_t extent = extents_[axis];
      const double coordinate = point[extents_.size() - 1 - axis];
      // Frameworks round in float32, and a tie has to fall as it does there.
      const double index = op_.mode == Interpolation::kNearest
                               ? ToIndex<float>(op_.range, coordinate, extent)
                               : ToIndex<double>(op_.range, coordinate, extent);
      FindAxisTaps(op_, index, extent, axis_taps_);
      std::swap(taps_, rows_);
      taps_.clear();
      for (const Tap& row : rows_) {
        for (const Tap& tap : axis_taps_) {
          taps_.push_back(
              {row.cell * extent + tap.cell, row.weight * tap.weight});
        }
      }
    }
    return taps_;
  }

 private:
  const GridSample& op_;
  std::span<const int64_t> extents_;
  Taps taps_;
  Taps rows_;
  Taps axis_taps_;
};

}  // namespace

absl::StatusOr<ValueType> GridSample::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  const ValueType& grid = in[1];
  GE_RETURN_IF_ERROR(RequireNumber(x, "the input"));
  GE_RETURN_IF_ERROR(RequireFloat(grid, "the grid"));
  GE_RETURN_IF_ERROR(RequireMinRank(x, 3, "the input"));
  GE_RETURN_IF_ERROR(RequireMinRank(grid, 2, "the grid"));
  GE_RETURN_IF_ERROR(RequireExtent(grid.dim(0), x.dim(0), "the grid's batch"));
  if (x.shape) {
    // A point reads a number of cells that is exponential in the rank.
    constexpr int64_t kMaxSpatialRank = 8;
    GE_RETURN_IF_ERROR(
        RequireInRange(x.rank() - 2, 1, kMaxSpatialRank, "the spatial rank"));
    GE_RETURN_IF_ERROR(
        RequireExtent(grid.dim(-1), x.rank() - 2, "the grid's last extent"));
  }
  ValueType result = ValueType::Tensor(x.dtype, grid.shape);
  if (result.shape) {
    result.shape->pop_back();
    result.shape->front() = MergeExtents(x.dim(0), grid.dim(0));
    result.shape->insert(result.shape->begin() + 1, x.dim(1));
  }
  return result;
}

absl::Status GridSample::Reference(Arguments in, Results out) const {
  const auto extents = Spatial(in[0].dims());
  const int64_t channels = in[0].dims()[1];
  const int64_t plane = CountOf(extents);
  const int64_t points = CountOf(Spatial(out[0].dims()));
  const std::vector<double> x = ReadAs<double>(in[0]);
  const std::vector<double> grid = ReadAs<double>(in[1]);
  std::vector<double> y(out[0].count());
  PointSampler sampler(*this, extents);
  for (int64_t image = 0; image < in[0].dims()[0]; ++image) {
    for (int64_t i = 0; i < points; ++i) {
      const Taps& taps =
          sampler.TapsOf(&grid[(image * points + i) * extents.size()]);
      for (int64_t c = image * channels; c < (image + 1) * channels; ++c) {
        for (const Tap& tap : taps)
          y[c * points + i] += tap.weight * x[c * plane + tap.cell];
      }
    }
  }
  WriteTo(out[0], y);
  return absl::OkStatus();
}

void AddGridSampleOps(OpDefinitions& ops) { AddOps<GridSample>(ops); }

}  // namespace ge::ir
