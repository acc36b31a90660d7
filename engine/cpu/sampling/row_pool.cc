// Pools of any rank in the plain layout, with vectors along the last axis. A
// maximum or a mean over a box is separable, so rows are combined first.
#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "engine/cpu/sampling/pool_simd.h"
#include "engine/cpu/sampling/row_schedule.h"
#include "engine/cpu/sampling/sampling.h"
#include "ir/ops/pooling.h"
#include "ir/ops/window_cells.h"

namespace ge::cpu {
namespace {

using ir::Node;
using ir::WindowAxis;

enum class Pooling { kMax, kIndices, kMean, kMeanWithPadding };

struct RowPool {
  static RowPool Of(const Node& node) {
    if (const auto* op = node.As<ir::MaxPool>()) {
      return {Pooling::kMax, op->size, op->window};
    }
    if (const auto* op = node.As<ir::MaxPoolIndices>()) {
      return {Pooling::kIndices, op->size, op->window};
    }
    const auto& op = *node.As<ir::AveragePool>();
    return {op.count_padding ? Pooling::kMeanWithPadding : Pooling::kMean,
            op.size, op.window};
  }

  bool averages() const {
    return how == Pooling::kMean || how == Pooling::kMeanWithPadding;
  }

  Pooling how;
  Extents size;
  ir::Window window;
};

bool IsTrivial(const WindowAxis& axis) {
  return axis.size == 1 && axis.stride == 1 && axis.pad_before == 0 &&
         axis.output == axis.input;
}

// For each output, the inverse of the number of taps that count in its mean.
std::vector<float> MeanFactors(const WindowAxis& axis, Pooling how) {
  const Range counted =
      how == Pooling::kMeanWithPadding
          ? Range{-axis.pad_before, axis.input + axis.pad_after}
          : Range{0, axis.input};
  std::vector<float> factors(axis.output);
  for (int64_t i = 0; i < axis.output; ++i) {
    const int64_t count = ReachWithin(axis, i, counted).count;
    factors[i] = 1 / static_cast<float>(std::max<int64_t>(count, 1));
  }
  return factors;
}

AxisFilter PoolFilter(const WindowAxis& axis, const RowPool& pool) {
  if (IsTrivial(axis)) return AxisFilter::Copy(axis.input);
  AxisFilter filter = {.input = axis.input,
                       .output = axis.output,
                       .step = axis.dilation,
                       .weights = pool.averages()
                                      ? MeanFactors(axis, pool.how)
                                      : std::vector<float>(axis.output, 1)};
  for (int64_t i = 0; i < axis.output; ++i) {
    filter.reaches.push_back(ReachWithin(axis, i, {0, axis.input}));
    filter.taps = std::max(filter.taps, filter.reaches.back().count);
  }
  return filter;
}

std::vector<RowPart> PoolParts(const WindowAxis& x, const Blocking& blocking) {
  // A band should have room for the inputs and outputs of several rows.
  const int64_t outputs =
      OutputsInPart(2 * kPooledRows * x.stride, kMaxLanes, blocking);
  const auto input_at = [&](int64_t output, int64_t further) {
    return std::clamp<int64_t>(output * x.stride - x.pad_before + further, 0,
                               x.input);
  };
  std::vector<RowPart> parts;
  for (int64_t begin = 0; begin < x.output; begin += outputs) {
    const int64_t end = std::min(begin + outputs, x.output);
    parts.push_back({{begin, end},
                     {input_at(begin, 0),
                      input_at(end - 1, (x.size - 1) * x.dilation + 1)}});
  }
  return parts;
}

struct BoundRowPool {
  absl::Status operator()(const Frame& frame) const {
    schedule.Run(frame, [&](const RowSchedule::Band& band) {
      how == Pooling::kIndices ? Locate(frame, band) : Reduce(frame, band);
    });
    return absl::OkStatus();
  }

  // The window of a part, over the elements `in` of a row.
  ColumnWindow WindowOver(Range in, const RowPart& part) const {
    return {.width = in.size(),
            .start = part.out.begin * x.stride - x.pad_before - in.begin,
            .size = x.size,
            .stride = x.stride,
            .dilation = x.dilation,
            .factors = factors.empty() ? nullptr : &factors[part.out.begin]};
  }

  void Reduce(const Frame& frame, const RowSchedule::Band& band) const {
    const RowPart& part = schedule.part(band);
    const float* in = frame.operand<float>(0);
    float* out =
        frame.result<float>() + band.first_row * x.output + part.out.begin;
    const auto combine = filters.combine[static_cast<size_t>(
        how == Pooling::kMax ? RowCombination::kMax : RowCombination::kSum)];
    const int64_t count = part.in.size();
    if (IsTrivial(x)) {
      return combine({in + part.in.begin, in + elements, band.taps, count, out,
                      x.output, nullptr});
    }
    combine({in + part.in.begin, in + elements, band.taps, count, band.combined,
             count, band.sources});
    routines.pool({std::span(band.sources, band.taps.rows), part.out.size(),
                   out, x.output},
                  WindowOver(part.in, part));
  }

  void Locate(const Frame& frame, const RowSchedule::Band& band) const {
    const RowPart& part = schedule.part(band);
    const ColumnWindow window = WindowOver({0, x.input}, part);
    for (int64_t i = 0; i < band.taps.rows; ++i) {
      const int64_t row = band.first_row + i;
      const int64_t offset = row / plane_rows * plane_size;
      routines.locate_maxima(
          frame.operand<float>(0) + offset, offset, band.taps.of(i), window,
          part.out.size(),
          frame.result<int64_t>() + row * x.output + part.out.begin);
    }
  }

  Pooling how;
  const FilterRoutines& filters;
  const PoolRoutines& routines;
  RowSchedule schedule;
  WindowAxis x;
  std::vector<float> factors;
  int64_t elements;    // Of the input.
  int64_t plane_size;  // Of the input.
  int64_t plane_rows;  // Of the result.
};

absl::StatusOr<Launch> BindRowPool(const RowPool& pool, Isa isa,
                                   const Blocking& blocking, int threads,
                                   const ir::Operands& operands,
                                   const ir::Types& /*results*/) {
  const Extents dims = StoredDims(operands[0]);
  const int64_t plane_size = Product(ir::Spatial(dims));
  if (pool.how == Pooling::kIndices) {
    GE_RETURN_IF_ERROR(CheckPlaneSize(plane_size));
  }
  std::vector<WindowAxis> axes =
      pool.window.Resolve(ir::Spatial(dims), pool.size);
  // The last axes make one row if the window does nothing along them.
  while (axes.size() > 1 && IsTrivial(axes.back()) &&
         (axes.back().input == 1 || IsTrivial(axes.end()[-2]))) {
    const int64_t extent = axes.back().input;
    axes.pop_back();
    axes.back().input *= extent;
    axes.back().output *= extent;
  }
  const WindowAxis x = axes.back();
  axes.pop_back();
  std::vector<AxisFilter> filters = {AxisFilter::Copy(dims[0] * dims[1])};
  int64_t plane_rows = 1;
  for (const WindowAxis& axis : axes) {
    filters.push_back(PoolFilter(axis, pool));
    plane_rows *= axis.output;
  }
  BoundRowPool bound = {
      .how = pool.how,
      .filters = FilterRoutinesFor(isa),
      .routines = PoolRoutinesFor(isa),
      .schedule = {std::move(filters), x.input, PoolParts(x, blocking), x.size,
                   blocking, threads},
      .x = x,
      .factors = pool.averages() && !IsTrivial(x) ? MeanFactors(x, pool.how)
                                                  : std::vector<float>(),
      .elements = Product(dims),
      .plane_size = plane_size,
      .plane_rows = plane_rows};
  const int64_t scratch = bound.schedule.scratch_bytes();
  return Launch{.run = std::move(bound), .scratch_bytes = scratch};
}

absl::Status CheckRowPool(const Node& node, const KernelContext& context) {
  const ir::ValueType& x = node.operand(0)->type;
  GE_RETURN_IF_ERROR(Needs(x.dtype == DT_FLOAT && x.shape, "float32"));
  GE_RETURN_IF_ERROR(
      Needs(HasSmallSteps(RowPool::Of(node).window), "a modest window"));
  if (node.Is<ir::MaxPoolIndices>() || !IsImage(x)) return absl::OkStatus();
  // Otherwise channel blocks are faster, even with two changes of layout.
  const int64_t lanes = LanesOf(context.isa());
  const ir::Dim width = x.dim(3);
  return Needs(2 * x.dim(1).value() < lanes || !width.is_constant() ||
                   width.value() >= 3 * kMaxLanes,
               "few channels, or long rows");
}

absl::StatusOr<Binder> CreateRowPool(const Node& node, KernelContext& context) {
  return std::bind_front(BindRowPool, RowPool::Of(node), context.isa(),
                         Blocking(context.processor()), context.pool.threads());
}

}  // namespace

void AddRowPoolKernels(KernelRegistry& registry) {
  for (const char* op : {"AveragePool", "MaxPool", "MaxPoolIndices"}) {
    registry.Add(
        {Float32Key(op, FORMAT_ND, "rows"), CheckRowPool, CreateRowPool});
  }
}

}  // namespace ge::cpu
