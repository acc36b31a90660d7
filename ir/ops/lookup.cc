#include "ir/ops/lookup.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/hash/hash.h"
#include "base/limits.h"
#include "graph/string_tensor.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// Writes bits that are equal for numbers that are equal, and for all NaNs.
void ToKeyBits(DataType dtype, const uint8_t* x, int64_t count, int64_t* bits) {
  CastElements(dtype, x, IsFloat(dtype) ? DT_DOUBLE : DT_INT64, bits, count);
  for (int64_t i = 0; IsFloat(dtype) && i < count; ++i) {
    const auto number = std::bit_cast<double>(bits[i]);
    if (number == 0) bits[i] = 0;
    if (std::isnan(number)) bits[i] = -1;
  }
}

int64_t PositionIn(const auto& map, const auto& key, int64_t fallback) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : fallback;
}

}  // namespace

KeyIndex::KeyIndex(const GeTensor& keys)
    : keys_(keys), count_(DimsOf(keys)[0]) {
  if (TypeOf(keys) == DT_STRING) {
    for (int64_t i = 0; i < count_; ++i)
      strings_.emplace(StringAt(keys_, i), i);
    return;
  }
  std::vector<int64_t> bits(count_);
  ToKeyBits(TypeOf(keys), keys.GetData().data(), count_, bits.data());
  for (int64_t i = 0; i < count_; ++i) numbers_.emplace(bits[i], i);
}

void KeyIndex::Find(const Datum& x, int64_t* positions) const {
  const int64_t count = x.count();
  if (x.dtype() != DT_STRING)
    return FindNumbers(x.dtype(), x.bytes(), count, positions);
  for (int64_t i = 0; i < count; ++i) {
    positions[i] = PositionIn(strings_, StringAt(x.tensor(), i), count_);
  }
}

void KeyIndex::FindNumbers(DataType dtype, const uint8_t* x, int64_t count,
                           int64_t* positions) const {
  ToKeyBits(dtype, x, count, positions);
  for (int64_t i = 0; i < count; ++i) {
    positions[i] = PositionIn(numbers_, positions[i], count_);
  }
}

absl::StatusOr<ValueType> IndexOf::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  if (in[0].dtype != DT_STRING)
    GE_RETURN_IF_ERROR(RequireNumber(in[0], "the input"));
  GE_RETURN_IF_ERROR(RequireRank(in[1], 1, "the keys"));
  return ValueType::Tensor(DT_INT64, in[0].shape);
}

absl::Status IndexOf::Reference(Arguments in, Results out) const {
  KeyIndex(in[1].tensor())
      .Find(in[0], MutableElementsOf<int64_t>(out[0].tensor()).data());
  return absl::OkStatus();
}

size_t NgramIndex::EdgeHash::operator()(const Edge& edge) const {
  return absl::Hash<Edge>()(edge);
}

absl::StatusOr<NgramIndex> NgramIndex::Create(const CountNgrams& op,
                                              Arguments table) {
  const std::vector<int64_t> all = ReadAs<int64_t>(table[0]);
  const std::vector<int64_t> lengths = ReadAs<int64_t>(table[1]);
  const std::vector<int64_t> columns = ReadAs<int64_t>(table[2]);
  NgramIndex index;
  index.op_ = op;
  std::span<const int64_t> members = all;
  for (size_t i = 0; i < lengths.size(); ++i) {
    const int64_t longest =
        std::min<int64_t>(std::ssize(members), CountNgrams::kMaxLength);
    GE_RETURN_IF_ERROR(
        RequireInRange(lengths[i], 1, longest, "the length of an n-gram"));
    GE_RETURN_IF_ERROR(RequireInRange(columns[i], 0, op.width - 1, "a column"));
    int64_t prefix = 0;
    for (const int64_t member : members.first(lengths[i])) {
      const auto [entry, is_new] = index.prefixes_.try_emplace(
          {prefix, member}, std::ssize(index.columns_));
      if (is_new) index.columns_.push_back(-1);
      prefix = entry->second;
    }
    index.columns_[prefix] = columns[i];
    members = members.subspan(lengths[i]);
  }
  return index;
}

void NgramIndex::Count(std::span<const int64_t> row, float* counts) const {
  std::fill_n(counts, op_.width, 0.0F);
  const int64_t size = std::ssize(row);
  for (int64_t stride = 1; stride <= op_.skips + 1; ++stride) {
    for (int64_t start = 0; start < size && !Interruption::IsDue(256);
         ++start) {
      int64_t prefix = 0;
      for (int64_t at = start; at < size; at += stride) {
        const auto longer = prefixes_.find({prefix, row[at]});
        if (longer == prefixes_.end()) break;
        prefix = longer->second;
        // A single member is the same at every stride.
        const bool is_repeat = at == start && stride > 1;
        if (columns_[prefix] >= 0 && !is_repeat) ++counts[columns_[prefix]];
      }
    }
  }
}

absl::StatusOr<ValueType> CountNgrams::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireDataType(in[0], DT_INT64, "the input"));
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(RequireRank(in[0], 2, "the input"));
  GE_RETURN_IF_ERROR(RequireRank(in[1], 1, "the members"));
  GE_RETURN_IF_ERROR(RequireRank(in[2], 1, "the lengths"));
  GE_RETURN_IF_ERROR(RequireShape(in[3], {in[2].dim(0)}, "the columns"));
  GE_RETURN_IF_ERROR(RequireInRange(width, 1, kMaxElements, "width"));
  GE_RETURN_IF_ERROR(RequireInRange(skips, 0, kMaxSkips, "skips"));
  return ValueType::Tensor(DT_FLOAT, Dims{in[0].dim(0), width});
}

absl::Status CountNgrams::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const NgramIndex index,
                      NgramIndex::Create(*this, in.subspan(1)));
  const std::vector<int64_t> x = ReadAs<int64_t>(in[0]);
  const int64_t length = in[0].dims()[1];
  float* counts = MutableElementsOf<float>(out[0].tensor()).data();
  for (int64_t row = 0; row < in[0].dims()[0]; ++row) {
    index.Count(std::span(x).subspan(row * length, length),
                counts + row * width);
  }
  return absl::OkStatus();
}

void AddLookupOps(OpDefinitions& ops) { AddOps<CountNgrams, IndexOf>(ops); }

}  // namespace ge::ir
