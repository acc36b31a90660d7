#include "ir/ops/contractions.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/interruption.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"
#include "ir/ops/window_cells.h"

namespace ge::ir {
namespace {

// An operand of MatMul as a batch of matrices. A vector has no `free` extent.
struct Matrices {
  Matrices(Dims shape, bool inner_is_last) : batch(std::move(shape)) {
    inner = batch.back();
    batch.pop_back();
    if (batch.empty()) return;
    free = batch.back();
    batch.pop_back();
    if (!inner_is_last) std::swap(inner, *free);
  }
  Dims batch;
  Dim inner;
  std::optional<Dim> free;
};

template <typename T>
std::vector<T> ReadMatrices(const Datum& x, bool transposed) {
  if (!transposed || x.rank() < 2) return ReadAs<T>(x);
  Extents dims = x.dims();
  Extents strides = StridesOf(dims);
  std::swap(dims.back(), dims[x.rank() - 2]);
  std::swap(strides.back(), strides[x.rank() - 2]);
  return Strided(ReadAs<T>(x), dims, strides);
}

template <typename T>
void MultiplyMatrices(const MatMul& op, Arguments in, Datum& result) {
  const Matrices left(ToDims(in[0].dims()), !op.transpose_a);
  const Matrices right(ToDims(in[1].dims()), op.transpose_b);
  const int64_t m = left.free.value_or(1).value();
  const int64_t k = left.inner.value();
  const int64_t n = right.free.value_or(1).value();
  const auto batch =
      std::span(result.dims())
          .first(std::max(left.batch.size(), right.batch.size()));
  const std::vector<T> a = ReadMatrices<T>(in[0], op.transpose_a);
  const std::vector<T> b = ReadMatrices<T>(in[1], op.transpose_b);
  std::vector<T> c(result.count());
  for (Walker at(batch, {BroadcastStrides(*ToConstants(left.batch), batch),
                         BroadcastStrides(*ToConstants(right.batch), batch)});
       !at.done(); at.Next()) {
    AddProduct(a.data() + at.offset(0) * m * k, b.data() + at.offset(1) * k * n,
               c.data() + at.position() * m * n, m, k, n);
  }
  WriteTo(result, c);
}

// Each tap of the filter adds a matrix product for each image and group.
template <typename T>
void Convolve(const Conv& op, Arguments in, Datum& result) {
  const Extents& filter_dims = in[1].dims();
  const auto axes =
      op.window.Resolve(Spatial(in[0].dims()), Spatial(filter_dims));
  const int64_t inputs = filter_dims[1];
  const int64_t outputs = filter_dims[0] / op.groups;
  const int64_t taps = CountOf(Spatial(filter_dims));
  const int64_t plane = CountOf(Spatial(in[0].dims()));
  const int64_t positions = CountOf(Spatial(result.dims()));
  const std::vector<T> x = ReadAs<T>(in[0]);
  const std::vector<T> filter = ReadAs<T>(in[1]);
  std::vector<T> y = SpreadBias<T>(in[2], result.dims());
  std::vector<T> columns(inputs * positions);
  for (Walker tap(Spatial(filter_dims)); inputs > 0 && !tap.done();
       tap.Next()) {
    if (Interruption::IsDue(positions)) return;
    const Extents cells = CellsUnderTap(axes, tap.index());
    const std::vector<T> weights = Strided(
        filter, Extents{filter_dims[0] * inputs}, {taps}, tap.position());
    for (int64_t part = 0; part < result.dims()[0] * op.groups; ++part) {
      T* column = columns.data();
      for (int64_t channel = 0; channel < inputs; ++channel) {
        const T* source = x.data() + (part * inputs + channel) * plane;
        for (const int64_t cell : cells) {
          *column++ = cell == kInPadding ? 0 : source[cell];
        }
      }
      AddProduct(weights.data() + part % op.groups * outputs * inputs,
                 columns.data(), y.data() + part * outputs * positions, outputs,
                 inputs, positions);
    }
  }
  WriteTo(result, y);
}

double InnerExtent(const MatMul& op, const ValueType& a) {
  return CountOrZero(a.dim(op.transpose_a && a.rank() > 1 ? -2 : -1));
}

double TermsPerResult(const ValueType& filter) {
  return CountOrZero(DivideDown(filter.ElementCount(), filter.dim(0)));
}

}  // namespace

absl::StatusOr<ValueType> MatMul::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(RequireNumber(in[0], "the operands"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 1, "the left operand"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[1], 1, "the right operand"));
  ValueType result = {.dtype = in[0].dtype};
  if (!in[0].shape || !in[1].shape) return result;
  const Matrices left(*in[0].shape, !transpose_a);
  const Matrices right(*in[1].shape, transpose_b);
  if (Differ(left.inner, right.inner)) {
    return InvalidArgument("inner dimensions must match, got ", left.inner,
                           " and ", right.inner);
  }
  GE_ASSIGN_OR_RETURN(result.shape, BroadcastShapes(left.batch, right.batch));
  if (left.free) result.shape->push_back(*left.free);
  if (right.free) result.shape->push_back(*right.free);
  return result;
}

absl::Status MatMul::Reference(Arguments in, Results out) const {
  WithAccumulatorType(in[0].dtype(), [&]<typename T>(T) {
    MultiplyMatrices<T>(*this, in, out[0]);
  });
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Conv::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireNumber(in[0], "the input"));
  GE_ASSIGN_OR_RETURN(const int64_t rank, ConvolutionRank(in, groups));
  if (rank < 0) return TensorLike(in[0]);
  const Dims x = ShapeOrUnknown(in[0], rank);
  const Dims filter = ShapeOrUnknown(in[1], rank);
  GE_RETURN_IF_ERROR(
      RequireExtent(x[1], filter[1] * groups, "the number of input channels"));
  GE_RETURN_IF_ERROR(
      RequireMultiple(filter[0], groups, "the number of filters"));
  if (in.has(2))
    GE_RETURN_IF_ERROR(RequireShape(in[2], {filter[0]}, "the bias"));
  GE_ASSIGN_OR_RETURN(Dims shape,
                      window.OutputExtents(Spatial(x), Spatial(filter)));
  shape.insert(shape.begin(), {x[0], filter[0]});
  return ValueType::Tensor(in[0].dtype, std::move(shape));
}

absl::Status Conv::Reference(Arguments in, Results out) const {
  WithAccumulatorType(in[0].dtype(),
                      [&]<typename T>(T) { Convolve<T>(*this, in, out[0]); });
  return absl::OkStatus();
}

void AddContractionOps(OpDefinitions& ops) { AddOps<Conv, MatMul>(ops); }

double MatMul::Flops(const Operands& in, const ValueType& result) const {
  return 2 * CountOrZero(result.ElementCount()) * InnerExtent(*this, in[0]);
}

double MatMul::FoldingWork(const Operands& in, const ValueType& result) const {
  return CountOrZero(result.ElementCount()) *
         std::max(1.0, InnerExtent(*this, in[0]));
}

double Conv::Flops(const Operands& in, const ValueType& result) const {
  return 2 * CountOrZero(result.ElementCount()) * TermsPerResult(in[1]);
}

double Conv::FoldingWork(const Operands& in, const ValueType& result) const {
  return CountOrZero(result.ElementCount()) * (1 + TermsPerResult(in[1]));
}

// Cuts by images, and by filters or whole groups of them.
Cuts Conv::ShardingCuts(const Node& node) const {
  const Sharding leading = Sharding::SplitOn(0);
  const Sharding channels = Sharding::SplitOn(1);
  Cut filters = {.units = node.operand(1)->type.dim(0),
                 .operands = {Sharding(), leading, leading},
                 .results = channels,
                 .divides_weights = true};
  if (groups > 1) {
    filters.units = groups;
    filters.operands[0] = channels;
    filters.op_for = [window = window](int64_t own_groups) {
      return MakeOp(Conv{window, own_groups});
    };
  }
  return {CutOneAxis(node, 0, 0), filters};
}

// Cuts by matrices, rows or columns, or along the sum, which leaves partial
// sums.
Cuts MatMul::ShardingCuts(const Node& node) const {
  const ValueType& a = node.operand(0)->type;
  const ValueType& b = node.operand(1)->type;
  if (a.rank() < 2 || b.rank() < 2) return {};
  const auto is_weight = [&](size_t i) {
    const Value& operand = *node.operand(i);
    return operand.constant() ||
           (i == 1 && operand.is_input() && b.rank() == 2);
  };
  const int64_t rank = node.result()->type.rank();
  const auto a_axis = [&](bool inner) {
    return Sharding::SplitOn(a.rank() - (inner != transpose_a ? 1 : 2));
  };
  const auto b_axis = [&](bool inner) {
    return Sharding::SplitOn(b.rank() - (inner != transpose_b ? 2 : 1));
  };
  Cuts cuts = CutOtherAxes(node, {-2, -1}, 2);
  cuts.push_back({.units = a.dim(a_axis(false).axis),
                  .operands = {a_axis(false)},
                  .results = Sharding::SplitOn(rank - 2),
                  .divides_weights = is_weight(0)});
  cuts.push_back({.units = b.dim(b_axis(false).axis),
                  .operands = {Sharding(), b_axis(false)},
                  .results = Sharding::SplitOn(rank - 1),
                  .divides_weights = is_weight(1)});
  if (a.dim(a_axis(true).axis) == b.dim(b_axis(true).axis)) {
    cuts.push_back({.units = a.dim(a_axis(true).axis),
                    .operands = {a_axis(true), b_axis(true)},
                    .results = Sharding::Partial(),
                    .divides_weights = is_weight(0) || is_weight(1)});
  }
  return cuts;
}

// Describes the convolution as a product of the filters and the unrolled input
// (im2col). No kernel allocates `col_buf` whole.
Blobs Conv::NamedBlobs(const Operands& in, const Types& out) const {
  const auto blob = [&](const char* name, Dims shape) {
    return Blob{name, ValueType::Tensor(in[0].dtype, std::move(shape))};
  };
  const Dim positions = Product(Spatial(*out[0].shape));
  const Dim taps = Product(Spatial(*in[1].shape));
  Blobs blobs = {
      {"out", out[0]},
      blob("col_buf", {in[0].dim(0), positions, in[0].dim(1) * taps}),
      blob("weight", {in[1].dim(0), in[1].dim(1) * taps})};
  if (in.has(2)) {
    blobs.push_back(blob("bias", {in[1].dim(0)}));
    blobs.push_back(blob("bias_multiplier", {positions}));
  }
  return blobs;
}

}  // namespace ge::ir
