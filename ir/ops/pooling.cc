#include "ir/ops/pooling.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "base/interruption.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"
#include "ir/ops/window_cells.h"

namespace ge::ir {
namespace {

absl::StatusOr<ValueType> InferPool(const ValueType& type, const Extents& size,
                                    const Window& window) {
  if (size.empty()) return InvalidArgument("attribute \"size\" is required");
  const int64_t rank = std::ssize(size) + 2;
  GE_RETURN_IF_ERROR(RequireRank(type, rank, "the input"));
  const Dims x = ShapeOrUnknown(type, rank);
  GE_ASSIGN_OR_RETURN(Dims shape,
                      window.OutputExtents(Spatial(x), ToDims(size)));
  shape.insert(shape.begin(), {x[0], x[1]});
  return ValueType::Tensor(type.dtype, std::move(shape));
}

// Gives each output `reduce(plane, cells, position)`.
template <typename T>
void Pool(const Datum& input, std::span<const WindowAxis> axes, Datum& result,
          auto reduce) {
  const std::vector<T> x = ReadAs<T>(input);
  const int64_t planes = input.dims()[0] * input.dims()[1];
  const int64_t plane = CountOf(Spatial(input.dims()));
  const int64_t positions = CountOf(Spatial(result.dims()));
  std::vector<decltype(reduce(x.data(), {}, {}))> y(result.count());
  Extents cells;
  for (Walker at(Spatial(result.dims())); !at.done(); at.Next()) {
    FindCellsInWindow(axes, at.index(), cells);
    if (Interruption::IsDue(planes * std::ssize(cells))) return;
    for (int64_t i = 0; i < planes; ++i) {
      y[i * positions + at.position()] =
          reduce(x.data() + i * plane, cells, at.index());
    }
  }
  WriteTo(result, y);
}

// The cells of the window at `position` that lie in the input or its padding.
double CountWithPadding(std::span<const WindowAxis> axes,
                        const Extents& position) {
  double count = 1;
  for (size_t i = 0; i < axes.size(); ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t room = axis.pad_before + axis.input + axis.pad_after -
                         position[i] * axis.stride;
    count *= std::min(axis.size, CeilDiv(room, axis.dilation));
  }
  return count;
}

Cuts CutImagesOrChannels(const Node& node) {
  return {CutOneAxis(node, 0, 0), CutOneAxis(node, 1, 1)};
}

}  // namespace

absl::StatusOr<ValueType> MaxPool::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireNumber(in[0], "the input"));
  return InferPool(in[0], size, window);
}

absl::Status MaxPool::Reference(Arguments in, Results out) const {
  const auto axes = window.Resolve(Spatial(in[0].dims()), size);
  WithWideType(in[0].dtype(), [&]<typename T>(T) {
    const T lowest = LowestOf<T>(in[0].dtype());
    Pool<T>(in[0], axes, out[0],
            [&](const T* plane, const Extents& cells, const Extents&) {
              T max = lowest;
              for (const int64_t cell : cells) max = Max()(max, plane[cell]);
              return max;
            });
  });
  return absl::OkStatus();
}

absl::StatusOr<ValueType> MaxPoolIndices::Infer(const Operands& in) const {
  GE_ASSIGN_OR_RETURN(const ValueType pooled, MaxPool{size, window}.Infer(in));
  return ValueType::Tensor(DT_INT64, pooled.shape);
}

absl::Status MaxPoolIndices::Reference(Arguments in, Results out) const {
  Pool<double>(in[0], window.Resolve(Spatial(in[0].dims()), size), out[0],
               [](const double* plane, const Extents& cells, const Extents&) {
                 int64_t best = kInPadding;
                 for (const int64_t cell : cells) {
                   if (best == kInPadding || !(plane[cell] <= plane[best]))
                     best = cell;
                   if (std::isnan(plane[best])) break;
                 }
                 return best;
               });
  return absl::OkStatus();
}

absl::StatusOr<ValueType> AveragePool::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the input"));
  return InferPool(in[0], size, window);
}

absl::Status AveragePool::Reference(Arguments in, Results out) const {
  const auto axes = window.Resolve(Spatial(in[0].dims()), size);
  Pool<double>(
      in[0], axes, out[0],
      [&](const double* plane, const Extents& cells, const Extents& position) {
        double sum = 0;
        for (const int64_t cell : cells) sum += plane[cell];
        if (cells.empty()) return sum;
        return sum / (count_padding ? CountWithPadding(axes, position)
                                    : cells.size());
      });
  return absl::OkStatus();
}

void AddPoolingOps(OpDefinitions& ops) {
  AddOps<AveragePool, MaxPool, MaxPoolIndices>(ops);
}

Cuts MaxPool::ShardingCuts(const Node& node) const {
  return CutImagesOrChannels(node);
}

Cuts MaxPoolIndices::ShardingCuts(const Node& node) const {
  return CutImagesOrChannels(node);
}

Cuts AveragePool::ShardingCuts(const Node& node) const {
  return CutImagesOrChannels(node);
}

}  // namespace ge::ir
