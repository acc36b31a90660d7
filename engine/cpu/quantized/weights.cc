#include "engine/cpu/quantized/weights.h"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/gemm/panels.h"
#include "ir/emit.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

constexpr int64_t kWordBytes = sizeof(int32_t);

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

bool IsLargePair(const int8_t* pair) {
  return std::abs(pair[0] + pair[1]) > kMaxPairSum;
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

// Makes the packed forms from the weights, and packs these only once.
class BytePanels::Splitter {
 public:
  Splitter(const Shape& shape, const Microkernel& microkernel, Packer pack,
           ThreadPool& pool)
      : shape_(shape),
        lanes_(microkernel.lanes),
        width_(microkernel.panel_width),
        pack_(pack),
        pool_(pool) {}

  int64_t vectors() const {
    return shape_.groups * CeilDiv(shape_.columns, lanes_);
  }
  int64_t group_words() const {
    return RoundUp(shape_.columns, width_) * shape_.depth;
  }

  // The panels as they are, or as Entries() has left them.
  absl::StatusOr<GeTensor> Panels(const GeTensor& weights) {
    if (panels_) return *panels_;
    GE_ASSIGN_OR_RETURN(
        panels_, AllocateTensor(DT_INT32, {shape_.groups * group_words()}));
    const std::span words = MutableElementsOf<int32_t>(*panels_);
    std::ranges::fill(words, 0);
    pack_(weights, width_, words.data());
    bytes_ = reinterpret_cast<int8_t*>(words.data());
    return *panels_;
  }

  absl::StatusOr<GeTensor> Starts(const GeTensor& weights) {
    GE_RETURN_IF_ERROR(FindLargePairs(weights));
    return MakeTensor({std::ssize(starts_)}, starts_);
  }

  // Moves the second weight of each large pair from the panels to the result.
  absl::StatusOr<GeTensor> Entries(const GeTensor& weights) {
    GE_RETURN_IF_ERROR(FindLargePairs(weights));
    const int64_t count = starts_.back();
    std::vector<int32_t> entries(count * (lanes_ + 1));
    for (int64_t vector = 0, entry = 0; vector < vectors(); ++vector) {
      for (const int32_t row : rows_[vector]) {
        int8_t* const from = BytesAt(vector, row);
        auto* const to = reinterpret_cast<int8_t*>(&entries[entry * lanes_]);
        for (int64_t i = 0; i < lanes_ * kWordBytes; i += 2) {
          if (IsLargePair(from + i)) std::swap(from[i + 1], to[i + 1]);
        }
        entries[count * lanes_ + entry++] = row;
      }
    }
    has_moved_ = true;
    return MakeTensor({std::ssize(entries)}, entries);
  }

  absl::StatusOr<GeTensor> PanelsOfSmallPairs(const GeTensor& weights) {
    if (!has_moved_) GE_RETURN_IF_ERROR(Entries(weights).status());
    return *panels_;
  }

 private:
  int8_t* BytesAt(int64_t vector, int64_t row) const {
    const int64_t in_group = vectors() / shape_.groups;
    const int64_t column = vector % in_group * lanes_;
    return bytes_ +
           (vector / in_group * group_words() +
            (column / width_ * shape_.depth + row) * width_ + column % width_) *
               kWordBytes;
  }

  absl::Status FindLargePairs(const GeTensor& weights) {
    if (!starts_.empty()) return absl::OkStatus();
    GE_RETURN_IF_ERROR(Panels(weights).status());
    rows_.resize(vectors());
    pool_.For(vectors(), [&](int64_t vector, int /*worker*/) {
      const int8_t* bytes = BytesAt(vector, 0);
      for (int32_t row = 0; row < shape_.depth; ++row) {
        bool has_large = false;
        for (int64_t i = 0; i < lanes_ * kWordBytes; i += 2) {
          has_large |= IsLargePair(bytes + i);
        }
        if (has_large) rows_[vector].push_back(row);
        bytes += width_ * kWordBytes;
      }
    });
    starts_ = {0};
    for (const std::vector<int32_t>& rows : rows_) {
      starts_.push_back(starts_.back() + static_cast<int32_t>(rows.size()));
    }
    return absl::OkStatus();
  }

  Shape shape_;
  int64_t lanes_;
  int64_t width_;
  Packer pack_;
  ThreadPool& pool_;
  std::optional<GeTensor> panels_;
  int8_t* bytes_ = nullptr;
  // For each vector of columns, the rows that have a large pair.
  std::vector<std::vector<int32_t>> rows_;
  std::vector<int32_t> starts_;
  bool has_moved_ = false;
};

absl::StatusOr<BytePanels> BytePanels::Create(const ir::Value& weights,
                                              const std::string& form,
                                              const Shape& shape, Packer pack,
                                              KernelContext& context) {
  const Microkernel& fastest = FastestForBytes(context.processor());
  Splitter splitter(shape, fastest, pack, context.pool);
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
        starts, get("starts", splitter.vectors() + 1, &Splitter::Starts));
    count = ElementsOf<int32_t>(starts).back();
  }
  // A vector of weights takes three instructions, and so does a correction.
  // Widening takes about five.
  if (2 * count > splitter.vectors() * shape.depth) {
    result.microkernel_ = &MicrokernelFor(context, Arithmetic::kInt8);
    count = 0;
  }
  if (count != 0) {
    result.starts_ = starts;
    GE_ASSIGN_OR_RETURN(
        result.entries_,
        get("corrections", count * (fastest.lanes + 1), &Splitter::Entries));
    // They may come from a damaged file.
    const std::span bounds = ElementsOf<int32_t>(starts);
    if (bounds.front() != 0 || !std::ranges::is_sorted(bounds) ||
        !std::ranges::all_of(ElementsOf<uint32_t>(result.entries_).last(count),
                             [&](uint32_t row) { return row < shape.depth; })) {
      return DataLoss("the corrections of packed weights are out of range");
    }
  }
  GE_ASSIGN_OR_RETURN(
      result.panels_,
      get("panels", shape.groups * result.group_words_,
          count != 0 ? &Splitter::PanelsOfSmallPairs : &Splitter::Panels));
  return result;
}

Corrections BytePanels::corrections() const {
  const std::span starts = ElementsOf<int32_t>(starts_);
  if (starts.empty()) return {};
  return {starts.data(),
          ElementsOf<int32_t>(entries_).last(starts.back()).data(),
          Floats(entries_)};
}

}  // namespace ge::cpu
