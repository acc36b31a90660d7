#include "ir/ops/positional.h"

#include <optional>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "ir/emit.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"
#include "ir/ops/window_cells.h"

namespace ge::ir {

absl::StatusOr<ValueType> Range::Infer(const Operands& in) const {
  GE_ASSIGN_OR_RETURN(const ValueType positions, Iota().Infer(in));
  GE_RETURN_IF_ERROR(RequireNumber(in[1], "start"));
  GE_RETURN_IF_ERROR(RequireSameDataType(in, 1));
  GE_RETURN_IF_ERROR(RequireRank(in[1], 0, "start"));
  GE_RETURN_IF_ERROR(RequireRank(in[2], 0, "step"));
  return ValueType::Tensor(in[1].dtype, positions.shape);
}

Value* Range::Decompose(Builder& b, const Values& in) const {
  Value* y = emit::Cast(b, emit::Iota(b, in[0]), in[1]->type.dtype);
  if (emit::ConstantScalar(in[2]) != 1) y = emit::Mul(b, y, in[2]);
  if (emit::ConstantScalar(in[1]) != 0) y = emit::Add(b, y, in[1]);
  return y;
}

absl::StatusOr<ValueType> Trilu::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 2, "x"));
  GE_RETURN_IF_ERROR(RequireDataType(in[1], DT_INT64, "k"));
  GE_RETURN_IF_ERROR(RequireRank(in[1], 0, "k"));
  return TensorLike(in[0]);
}

Value* Trilu::Decompose(Builder& b, const Values& in) const {
  Value* rows = emit::Iota(b, emit::Extent(b, in[0], -2));
  Value* columns = emit::Iota(b, emit::Extent(b, in[0], -1));
  Value* diagonals = emit::Sub(b, columns, emit::Unsqueeze(b, rows, {1}));
  Value* kept = upper ? emit::LessOrEqual(b, in[1], diagonals)
                      : emit::LessOrEqual(b, diagonals, in[1]);
  return emit::Where(b, kept, in[0], 0);
}

absl::StatusOr<ValueType> Col2Im::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  if (x.dtype != DT_BOOL) GE_RETURN_IF_ERROR(RequireNumber(x, "x"));
  GE_RETURN_IF_ERROR(RequireRank(x, 3, "x"));
  GE_ASSIGN_OR_RETURN(const auto image, ReadInts(in[1], "image"));
  if (!image) return ValueType::Tensor(x.dtype, std::nullopt);
  const int64_t rank = std::ssize(*image);
  GE_RETURN_IF_ERROR(RequireInRange(rank, 1, kMaxRank - 2, "the spatial rank"));
  for (const Dim& extent : *image) {
    if (!extent.is_constant()) continue;
    GE_RETURN_IF_ERROR(
        RequireInRange(extent.value(), 0, kMaxElements, "an extent of image"));
  }
  GE_ASSIGN_OR_RETURN(const Dims size, ReadInts(in[2], rank, "size"));
  GE_ASSIGN_OR_RETURN(const Dims positions, window.OutputExtents(*image, size));
  const Dim cells = Product(size);
  const Dim count = Product(positions);
  // A product of constants is unknown only if it has overflowed.
  if ((ToConstants(size) && !cells.is_constant()) ||
      (ToConstants(positions) && !count.is_constant())) {
    return InvalidArgument("too many windows of ", FormatList(size), " in ",
                           FormatList(*image));
  }
  GE_RETURN_IF_ERROR(RequireMultiple(x.dim(1), cells, "axis 1 of x"));
  GE_RETURN_IF_ERROR(RequireExtent(x.dim(2), count, "axis 2 of x"));
  Dims shape = {x.dim(0), cells.is_constant()
                              ? DivideDown(x.dim(1), cells.value())
                              : Dim()};
  shape.insert(shape.end(), image->begin(), image->end());
  return ValueType::Tensor(x.dtype, std::move(shape));
}

absl::Status Col2Im::Reference(Arguments in, Results out) const {
  const Extents size = ReadAs<int64_t>(in[2]);
  const std::vector<WindowAxis> axes =
      window.Resolve(Spatial(out[0].dims()), size);
  const int64_t area = CountOf(Spatial(out[0].dims()));
  const int64_t taps = CountOf(size);
  WithAccumulatorType(in[0].dtype(), [&]<typename T>(T) {
    const std::vector<T> x = ReadAs<T>(in[0]);
    std::vector<T> sums(out[0].count());
    for (Walker tap(size); !tap.done(); tap.Next()) {
      const Extents cells = CellsUnderTap(axes, tap.index());
      for (int64_t plane = 0; plane * area < std::ssize(sums); ++plane) {
        const T* row = &x[(plane * taps + tap.position()) * cells.size()];
        for (size_t i = 0; i < cells.size(); ++i) {
          if (cells[i] != kInPadding) sums[plane * area + cells[i]] += row[i];
        }
      }
    }
    WriteTo(out[0], sums);
  });
  return absl::OkStatus();
}

void AddPositionalOps(OpDefinitions& ops) { AddOps<Col2Im, Range, Trilu>(ops); }

}  // namespace ge::ir
