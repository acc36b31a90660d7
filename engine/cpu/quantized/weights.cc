#include "engine/cpu/quantized/weights.h"

#include <algorithm>
#include <vector>

#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/gemm/panels.h"
#include "engine/cpu/quantized/pair_splitter.h"
#include "ir/emit.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

// The axis of the weights, from the end, that the result's columns come from.
int64_t ColumnAxis(const ir::Node& anchor) {
  return anchor.Is<ir::IntegerConv>() ? -anchor.operand(1)->type.rank() : -1;
}

GeTensor SumColumns(const GeTensor& given, int64_t columns, bool columns_last,
                    const std::vector<int32_t>& zeros) {
  const std::span weights = ElementsOf<uint8_t>(given);
  const uint8_t flip = SignFlipOf(TypeOf(given));
  const int64_t depth = std::ssize(weights) / columns;
  // Unsigned, since sums wrap as the processor's do.
  std::vector<uint32_t> sums(zeros.size());
  const uint8_t* weight = weights.data();
  const auto next = [&] { return static_cast<int8_t>(*weight++ ^ flip); };
  for (int64_t k = 0; columns_last && k < depth; ++k) {
    for (int64_t j = 0; j < columns; ++j) sums[j] += next();
  }
  for (int64_t j = 0; j < columns; ++j) {
    auto sum = static_cast<uint32_t>(sums[j] - depth * zeros[j]);
    for (int64_t k = 0; !columns_last && k < depth; ++k) sum += next();
    sums[j] = sum;
  }
  return MakeTensor<int32_t>({std::ssize(sums)}, {sums.begin(), sums.end()});
}

// The first of the byte microkernels, which is the fastest.
const Microkernel& FastestForBytes(const Processor& processor) {
  const std::vector<const Microkernel*> all = MicrokernelsFor(processor);
  return **std::ranges::find_if(all, [](const Microkernel* microkernel) {
    return microkernel->arithmetic == Arithmetic::kInt8 ||
           microkernel->arithmetic == Arithmetic::kInt8SmallPairs;
  });
}

}  // namespace

absl::Status CheckByteFactors(const ir::Node& anchor) {
  const ir::ValueType& input = anchor.operand(0)->type;
  const ir::ValueType& weights = anchor.operand(1)->type;
  GE_RETURN_IF_ERROR(Needs(input.dtype == DT_UINT8 && input.shape &&
                               IsByte(weights.dtype) && weights.shape,
                           "uint8 and weights of 8 bits"));
  const ir::Value* zero = anchor.operand(2);
  GE_RETURN_IF_ERROR(Needs(zero == nullptr || zero->type.ElementCount() == 1,
                           "one zero point for the input"));
  const ir::Value* zeros = anchor.operand(3);
  return Needs(
      zeros == nullptr || zeros->type.ElementCount() == 1 ||
          (zeros->type.shape && weights.rank() >= 2 &&
           zeros->type.ElementCount() == zeros->type.dim(ColumnAxis(anchor))),
      "zero points by column");
}

absl::Status CheckByteWeights(const ir::Node& anchor) {
  GE_RETURN_IF_ERROR(CheckByteFactors(anchor));
  const ir::Value& weights = *anchor.operand(1);
  const ir::Value* zeros = anchor.operand(3);
  return Needs(weights.constant() && weights.type.ElementCount() != 0 &&
                   (zeros == nullptr || ir::emit::ConstantNumbers(zeros)),
               "constant weights and zero points");
}

absl::StatusOr<InputZero> InputZero::Of(const ir::Node& step) {
  InputZero zero;
  if (const ir::Value* value = AnchorOf(step).operand(2)) {
    GE_ASSIGN_OR_RETURN(zero.source_, Source::Of(*value, step));
  }
  return zero;
}

absl::StatusOr<ZeroPoints> ZeroPoints::Create(const ir::Node& step,
                                              KernelContext& context) {
  const ir::Node& anchor = AnchorOf(step);
  const ir::Value& weights = *anchor.operand(1);
  const int64_t axis = ColumnAxis(anchor);
  const int64_t columns = weights.type.dim(axis).value();
  const std::vector<double> given =
      ir::emit::ConstantNumbers(anchor.operand(3)).value_or(std::vector{0.0});
  ZeroPoints points;
  GE_ASSIGN_OR_RETURN(points.input, InputZero::Of(step));
  std::vector<int32_t>& zeros = points.column_zeros;
  zeros.resize(RoundUp(columns, kMaxLanes));
  for (int64_t i = 0; i < columns; ++i) {
    zeros[i] = static_cast<int32_t>(given[i % given.size()]) -
               SignFlipOf(weights.type.dtype);
    points.is_symmetric &= zeros[i] == 0;
  }
  GE_ASSIGN_OR_RETURN(
      points.column_sums,
      context.weights.Get(
          weights, StrCat("sums along ", axis, points.Name()),
          std::ssize(zeros) * kWordBytes, [&](const GeTensor& plain) {
            return SumColumns(plain, columns, axis == -1, zeros);
          }));
  return points;
}

std::string ZeroPoints::Name() const {
  return is_symmetric ? "" : " less " + StrJoin(column_zeros, ",");
}

absl::StatusOr<BytePanels> BytePanels::Create(const ir::Value& weights,
                                              const std::string& form,
                                              const Shape& shape, Packer pack,
                                              KernelContext& context) {
  const Microkernel& fastest = FastestForBytes(context.processor());
  PairSplitter splitter(shape, fastest, pack, context.pool);
  const auto get = [&](std::string_view part, int64_t words, auto make) {
    return context.weights.Get(
        weights, StrCat(form, " ", fastest.name, " ", part), words * kWordBytes,
        [&](const GeTensor& plain) { return (splitter.*make)(plain); });
  };
  BytePanels result;
  result.microkernel_ = &fastest;
  result.group_words_ = splitter.group_words();
  GeTensor starts;
  int64_t count = 0;
  if (fastest.arithmetic == Arithmetic::kInt8SmallPairs) {
    GE_ASSIGN_OR_RETURN(
        starts, get("starts", splitter.vectors() + 1, &PairSplitter::Starts));
    count = ElementsOf<int32_t>(starts).back();
  }
  // A vector of weights takes three instructions, and so does a correction.
  // Widening takes about five.
  if (2 * count > splitter.vectors() * shape.depth) {
    result.microkernel_ = &MicrokernelFor(context, Arithmetic::kInt8);
  }
  if (result.microkernel_->arithmetic != Arithmetic::kInt8SmallPairs) {
    GE_ASSIGN_OR_RETURN(result.panels_,
                        get("panels", shape.groups * result.group_words_,
                            &PairSplitter::Panels));
    return result;
  }
  result.starts_ = starts;
  // The last word keeps the tensor from being empty.
  GE_ASSIGN_OR_RETURN(result.entries_,
                      get("corrections", count * (fastest.lanes + 1) + 1,
                          &PairSplitter::Entries));
  GE_ASSIGN_OR_RETURN(result.row_lists_,
                      get("rows", splitter.panels() * splitter.list_size(),
                          &PairSplitter::RowLists));
  GE_ASSIGN_OR_RETURN(result.panels_,
                      get("small pairs", shape.groups * result.group_words_,
                          &PairSplitter::PanelsOfSmallPairs));
  for (int64_t vector = 0; vector < splitter.vectors(); ++vector) {
    result.row_list_of_vector_.push_back(&ElementsOf<int32_t>(
        result.row_lists_)[splitter.PanelOf(vector) * splitter.list_size()]);
  }
  if (!result.AreCorrectionsInRange(shape.depth)) {
    return DataLoss("the corrections of packed weights are out of range");
  }
  return result;
}

// They may come from a damaged file.
bool BytePanels::AreCorrectionsInRange(int64_t depth) const {
  const auto are_rows = [&](const int32_t* rows, int64_t count) {
    return std::all_of(rows, rows + count,
                       [&](int32_t row) { return row >= 0 && row < depth; });
  };
  const auto is_list = [&](const int32_t* list) {
    const std::span ends(list, kByteOrders.size());
    return ends.front() >= 0 && std::ranges::is_sorted(ends) &&
           ends.back() == depth && are_rows(list + ends.size(), depth);
  };
  const std::span starts = ElementsOf<int32_t>(starts_);
  return starts.front() == 0 && std::ranges::is_sorted(starts) &&
         are_rows(corrections().rows, starts.back()) &&
         std::ranges::all_of(row_list_of_vector_, is_list);
}

Corrections BytePanels::corrections() const {
  const std::span starts = ElementsOf<int32_t>(starts_);
  if (starts.empty()) return {};
  return {starts.data(),
          ElementsOf<int32_t>(entries_).last(starts.back() + 1).data(),
          Floats(entries_), row_list_of_vector_.data()};
}

}  // namespace ge::cpu
