#include "ir/ops/conv_transpose.h"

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

Dim ResultExtent(const ConvTranspose& op, size_t axis, size_t rank,
                 const Dim& x, const Dim& size) {
  return (x - 1) * EntryOr(op.strides, axis, 1) +
         (size - 1) * EntryOr(op.dilations, axis, 1) + 1 -
         EntryOr(op.pads, axis, 0) - EntryOr(op.pads, rank + axis, 0);
}

absl::StatusOr<Dims> ResultExtents(const ConvTranspose& op,
                                   std::span<const Dim> x,
                                   std::span<const Dim> size) {
  const size_t rank = x.size();
  GE_RETURN_IF_ERROR(CheckWindowList(op.strides, rank, 1, "strides"));
  GE_RETURN_IF_ERROR(CheckWindowList(op.dilations, rank, 1, "dilations"));
  GE_RETURN_IF_ERROR(CheckWindowList(op.pads, 2 * rank, INT32_MIN, "pads"));
  Dims extents;
  for (size_t i = 0; i < rank; ++i) {
    extents.push_back(ResultExtent(op, i, rank, x[i], size[i]));
    if (size[i] == 0 || IsNonNegative(-1 - extents[i])) {
      return InvalidArgument("the window ", FormatList(size), " and the pads ",
                             FormatList(op.pads), " leave nothing of ",
                             FormatList(x));
    }
  }
  return extents;
}

}  // namespace

absl::StatusOr<ValueType> ConvTranspose::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the input"));
  GE_ASSIGN_OR_RETURN(const int64_t rank, ConvolutionRank(in, groups));
  if (rank < 0) return TensorLike(in[0]);
  const Dims x = ShapeOrUnknown(in[0], rank);
  const Dims filter = ShapeOrUnknown(in[1], rank);
  const Dim outputs = filter[1] * groups;
  GE_RETURN_IF_ERROR(
      RequireExtent(x[1], filter[0], "the number of input channels"));
  GE_RETURN_IF_ERROR(
      RequireMultiple(x[1], groups, "the number of input channels"));
  if (in.has(2)) GE_RETURN_IF_ERROR(RequireShape(in[2], {outputs}, "the bias"));
  GE_ASSIGN_OR_RETURN(Dims shape,
                      ResultExtents(*this, Spatial(x), Spatial(filter)));
  shape.insert(shape.begin(), {x[0], outputs});
  return ValueType::Tensor(in[0].dtype, std::move(shape));
}

std::vector<WindowAxis> ConvTranspose::Resolve(
    std::span<const int64_t> x, std::span<const int64_t> size) const {
  std::vector<WindowAxis> axes;
  for (size_t i = 0; i < x.size(); ++i) {
    axes.push_back(
        {.input = ResultExtent(*this, i, x.size(), x[i], size[i]).value(),
         .output = x[i],
         .size = size[i],
         .stride = EntryOr(strides, i, 1),
         .dilation = EntryOr(dilations, i, 1),
         .pad_before = EntryOr(pads, i, 0),
         .pad_after = EntryOr(pads, x.size() + i, 0)});
  }
  return axes;
}

absl::Status ConvTranspose::Reference(Arguments in, Results out) const {
  const Extents& filter_dims = in[1].dims();
  const auto axes = Resolve(Spatial(in[0].dims()), Spatial(filter_dims));
  const int64_t inputs = filter_dims[0] / groups;
  const int64_t outputs = filter_dims[1];
  const int64_t taps = CountOf(Spatial(filter_dims));
  const int64_t positions = CountOf(Spatial(in[0].dims()));
  const int64_t plane = CountOf(Spatial(out[0].dims()));
  const std::vector<double> x = ReadAs<double>(in[0]);
  const std::vector<double> filter = ReadAs<double>(in[1]);
  std::vector<double> y = SpreadBias<double>(in[2], out[0].dims());
  std::vector<double> columns;
  for (Walker tap(Spatial(filter_dims)); !x.empty() && !tap.done();
       tap.Next()) {
    if (Interruption::IsDue(positions)) break;
    const Extents cells = CellsUnderTap(axes, tap.index());
    const std::vector<double> weights = Strided(
        filter, Extents{groups, outputs, inputs},
        {inputs * outputs * taps, taps, outputs * taps}, tap.position());
    for (int64_t part = 0; part < in[0].dims()[0] * groups; ++part) {
      columns.assign(outputs * positions, 0);
      AddProduct(weights.data() + part % groups * outputs * inputs,
                 x.data() + part * inputs * positions, columns.data(), outputs,
                 inputs, positions);
      const double* column = columns.data();
      for (int64_t channel = 0; channel < outputs; ++channel) {
        double* target = y.data() + (part * outputs + channel) * plane;
        for (const int64_t cell : cells) {
          if (cell != kInPadding) target[cell] += *column;
          ++column;
        }
      }
    }
  }
  WriteTo(out[0], y);
  return absl::OkStatus();
}

void AddConvTransposeOps(OpDefinitions& ops) { AddOps<ConvTranspose>(ops); }

double ConvTranspose::Flops(const Operands& in,
                            const ValueType& /*result*/) const {
  const Dim terms_per_input = DivideDown(in[1].ElementCount(), in[1].dim(0));
  return 2 * CountOrZero(in[0].ElementCount()) * CountOrZero(terms_per_input);
}

Cuts ConvTranspose::ShardingCuts(const Node& node) const {
  return {CutOneAxis(node, 0, 0)};
}

}  // namespace ge::ir
