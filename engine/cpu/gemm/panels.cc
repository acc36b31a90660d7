#include "engine/cpu/gemm/panels.h"

#include <algorithm>
#include <vector>

#include "ir/emit.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

using ir::Node;

// The axis of the weights, from the end, that the result's columns come from.
int64_t ColumnAxis(const Node& anchor) {
  return anchor.Is<ir::IntegerConv>() ? -anchor.operand(1)->type.rank() : -1;
}

// The zero point of each column, once the weights are signed.
std::vector<int32_t> ColumnZeros(const Node& anchor) {
  const ir::ValueType& weights = anchor.operand(1)->type;
  const std::vector<double> given =
      ir::emit::ConstantNumbers(anchor.operand(3)).value_or(std::vector{0.0});
  std::vector<int32_t> zeros(weights.dim(ColumnAxis(anchor)).value());
  for (size_t i = 0; i < zeros.size(); ++i) {
    zeros[i] = static_cast<int32_t>(given[i % given.size()]) -
               (weights.dtype == DT_UINT8 ? 128 : 0);
  }
  return zeros;
}

// Sums each column of the weights less its zero point. The result has whole
// vectors.
absl::StatusOr<GeTensor> SumColumns(const GeTensor& given, bool columns_last,
                                    const std::vector<int32_t>& zeros) {
  GE_ASSIGN_OR_RETURN(const GeTensor plain, SignedIfBytes(given));
  const std::span weights = ElementsOf<int8_t>(plain);
  const int64_t columns = std::ssize(zeros);
  const int64_t depth = std::ssize(weights) / columns;
  // Unsigned, since sums wrap as the processor's do.
  std::vector<uint32_t> sums(RoundUp(columns, kMaxLanes));
  const int8_t* weight = weights.data();
  for (int64_t i = 0; i < (columns_last ? depth : columns); ++i) {
    for (int64_t j = 0; j < (columns_last ? columns : depth); ++j) {
      const int64_t column = columns_last ? j : i;
      sums[column] += *weight++ - zeros[column];
    }
  }
  return MakeTensor<int32_t>({std::ssize(sums)}, {sums.begin(), sums.end()});
}

}  // namespace

absl::Status NeedsBfloat16(const KernelContext& context) {
  return Needs(context.precision == DT_BF16, "the precision bf16");
}

absl::StatusOr<GeTensor> PackFilter(const GeTensor& filter,
                                    const FilterShape& shape,
                                    const Microkernel& microkernel,
                                    const KernelContext& context) {
  const Extents dims = {shape.groups, shape.outputs, shape.inputs, shape.taps};
  const int64_t block = shape.block;
  const int64_t width = microkernel.panel_width;
  const int64_t word = kFloatBytes / ElementSize(TypeOf(filter));
  GE_ASSIGN_OR_RETURN(
      const GeTensor panels,
      word > 1 ? Pack(filter, dims,
                      {BlocksOf(1, width), BlocksOf(2, block), WholeAxis(3),
                       StorageAxis{2, word, block / word},
                       WithinBlock(1, width), WithinBlock(2, word)},
                      context)
               : Pack(filter, dims,
                      {BlocksOf(1, width), BlocksOf(2, block), WholeAxis(3),
                       WithinBlock(2, block), WithinBlock(1, width)},
                      context));
  return ConvertPanels(panels, RoundUp(shape.inputs, block) * shape.taps,
                       microkernel, context);
}

int64_t PackedBytes(const FilterShape& shape, const Microkernel& microkernel) {
  const int64_t rows = RoundUp(shape.inputs, shape.block) * shape.taps;
  return shape.groups * RoundUp(shape.outputs, microkernel.panel_width) *
         microkernel.Words(rows) * kFloatBytes;
}

absl::StatusOr<GeTensor> ConvertPanels(const GeTensor& panels, int64_t rows,
                                       const Microkernel& microkernel,
                                       const KernelContext& context) {
  if (!microkernel.packs()) return panels;
  const int64_t width = microkernel.panel_width;
  const int64_t count =
      Product(DimsOf(panels)) / std::max<int64_t>(rows * width, 1);
  const int64_t depth = microkernel.Words(rows);
  GE_ASSIGN_OR_RETURN(GeTensor converted,
                      AllocateTensor(DT_UINT32, {count, depth, width}));
  float* const words = MutableElementsOf<float>(converted).data();
  context.pool.For(count, [&](int64_t panel, int /*worker*/) {
    microkernel.pack_b({Floats(panels) + panel * rows * width, width, rows,
                        width, words + panel * depth * width, width});
  });
  return converted;
}

absl::StatusOr<GeTensor> SignedIfBytes(const GeTensor& weights) {
  if (TypeOf(weights) != DT_UINT8) return weights;
  GE_ASSIGN_OR_RETURN(GeTensor shifted,
                      AllocateTensor(DT_INT8, DimsOf(weights)));
  std::ranges::transform(ElementsOf<uint8_t>(weights),
                         MutableElementsOf<uint8_t>(shifted).begin(),
                         [](uint8_t weight) { return weight ^ 0x80; });
  return shifted;
}

absl::Status ZeroPoints::Check(const Node& anchor) {
  const ir::Value& weights = *anchor.operand(1);
  GE_RETURN_IF_ERROR(Needs(
      anchor.operand(0)->type.dtype == DT_UINT8 && weights.constant() &&
          weights.type.rank() >= 2 && weights.type.ElementCount() != 0 &&
          (weights.type.dtype == DT_INT8 || weights.type.dtype == DT_UINT8),
      "uint8 and constant weights of 8 bits"));
  const ir::Value* zero = anchor.operand(2);
  GE_RETURN_IF_ERROR(Needs(zero == nullptr || zero->type.ElementCount() == 1,
                           "one zero point for the input"));
  const ir::Value* zeros = anchor.operand(3);
  if (zeros == nullptr) return absl::OkStatus();
  const ir::Dim count = zeros->type.ElementCount();
  return Needs(ir::emit::ConstantNumbers(zeros) &&
                   (count == 1 || count == zeros->type.dim(ColumnAxis(anchor))),
               "constant zero points by column");
}

bool ZeroPoints::IsSymmetric(const Node& anchor) {
  return std::ranges::all_of(ColumnZeros(anchor),
                             [](int32_t zero) { return zero == 0; });
}

absl::StatusOr<ZeroPoints> ZeroPoints::Create(const Node& step,
                                              const FilterShape& shape,
                                              const Microkernel& microkernel,
                                              KernelContext& context) {
  const Node& anchor = AnchorOf(step);
  ZeroPoints points;
  if (const ir::Value* zero = anchor.operand(2)) {
    GE_ASSIGN_OR_RETURN(points.zero_, Source::Of(*zero, step));
  }
  std::vector<int32_t> zeros = ColumnZeros(anchor);
  const bool symmetric = IsSymmetric(anchor);
  const int64_t axis = ColumnAxis(anchor);
  GE_ASSIGN_OR_RETURN(
      points.column_sums_,
      context.weights.Get(
          *anchor.operand(1),
          StrCat("sums along ", axis, " less ",
                 symmetric ? "0" : StrJoin(zeros, ",")),
          RoundUp(std::ssize(zeros), kMaxLanes) * int64_t{sizeof(int32_t)},
          [&](const GeTensor& w) { return SumColumns(w, axis == -1, zeros); }));
  if (symmetric) return points;

  zeros.resize(RoundUp(std::ssize(zeros), kMaxLanes));
  points.column_zeros_ = std::move(zeros);
  Microkernel one_vector = microkernel;
  const int64_t lanes = one_vector.panel_width = microkernel.lanes;
  const int64_t count = lanes * shape.inputs * shape.taps;
  GE_ASSIGN_OR_RETURN(
      points.ones_,
      PackFilter(MakeTensor({count}, std::vector<int8_t>(count, 1)),
                 {1, lanes, shape.inputs, shape.taps, shape.block}, one_vector,
                 context));
  return points;
}

void ZeroPoints::Fill(const Frame& frame, int64_t column,
                      Requantization& how) const {
  how.zero = Zero(frame);
  how.column_sums = ElementsOf<int32_t>(column_sums_).data() + column;
  if (column_zeros_.empty()) return;
  how.column_zeros = &column_zeros_[column];
  how.ones = Floats(ones_);
}

}  // namespace ge::cpu
