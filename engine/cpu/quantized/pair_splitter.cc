#include "engine/cpu/quantized/pair_splitter.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace ge::cpu {
namespace {

// Whether the pair at `place`, 0 or 2, is large once `word` has that order.
bool IsLargePair(const int8_t* word, size_t order, size_t place) {
  return std::abs(word[kByteOrders[order][place]] +
                  word[kByteOrders[order][place + 1]]) > kMaxPairSum;
}

bool HasLargePair(const int8_t* words, int64_t count, size_t order) {
  bool found = false;
  for (int64_t i = 0; i < count; ++i, words += kWordBytes) {
    found |= IsLargePair(words, order, 0) || IsLargePair(words, order, 2);
  }
  return found;
}

}  // namespace

absl::StatusOr<GeTensor> PairSplitter::Panels(const GeTensor& weights) {
  if (panels_) return *panels_;
  GE_ASSIGN_OR_RETURN(
      GeTensor panels,
      AllocateTensor(DT_INT32, {shape_.groups * group_words()}));
  const std::span words = MutableElementsOf<int32_t>(panels);
  std::ranges::fill(words, 0);
  pack_(weights, width_, words.data());
  if (arrange_ != nullptr) arrange_(words.data(), this->panels(), shape_.depth);
  bytes_ = reinterpret_cast<int8_t*>(words.data());
  return panels_.emplace(std::move(panels));
}

absl::StatusOr<GeTensor> PairSplitter::Starts(const GeTensor& weights) {
  GE_RETURN_IF_ERROR(ChooseOrders(weights));
  return MakeTensor({std::ssize(starts_)}, starts_);
}

absl::StatusOr<GeTensor> PairSplitter::Entries(const GeTensor& weights) {
  GE_RETURN_IF_ERROR(Split(weights));
  return MakeTensor({std::ssize(entries_)}, entries_);
}

absl::StatusOr<GeTensor> PairSplitter::RowLists(const GeTensor& weights) {
  GE_RETURN_IF_ERROR(Split(weights));
  return MakeTensor({std::ssize(row_lists_)}, row_lists_);
}

absl::StatusOr<GeTensor> PairSplitter::PanelsOfSmallPairs(
    const GeTensor& weights) {
  GE_RETURN_IF_ERROR(Split(weights));
  return Panels(weights);
}

absl::Status PairSplitter::ChooseOrders(const GeTensor& weights) {
  if (!starts_.empty()) return absl::OkStatus();
  GE_RETURN_IF_ERROR(Panels(weights).status());
  orders_.resize(panels() * shape_.depth);
  pool_.For(panels(), [&](int64_t panel, int /*worker*/) {
    for (int64_t row = 0; row < shape_.depth; ++row) {
      int64_t fewest = width_;
      for (size_t order = 0; order < kByteOrders.size() && fewest > 0;
           ++order) {
        int64_t corrections = 0;
        for (int64_t column = 0; column < width_; column += lanes_) {
          corrections += static_cast<int64_t>(HasLargePair(
              RowOf(panel, row) + column * kWordBytes, lanes_, order));
        }
        if (corrections >= fewest) continue;
        fewest = corrections;
        orders_[panel * shape_.depth + row] = order;
      }
    }
  });
  rows_.resize(vectors());
  pool_.For(vectors(), [&](int64_t vector, int /*worker*/) {
    const uint8_t* const orders = &orders_[PanelOf(vector) * shape_.depth];
    const int8_t* words = BytesAt(vector, 0);
    for (int32_t row = 0; row < shape_.depth; ++row) {
      if (HasLargePair(words, lanes_, orders[row]))
        rows_[vector].push_back(row);
      words += width_ * kWordBytes;
    }
  });
  starts_ = {0};
  for (const std::vector<int32_t>& rows : rows_) {
    starts_.push_back(starts_.back() + static_cast<int32_t>(rows.size()));
  }
  return absl::OkStatus();
}

// Moves the first weight of each large pair from the panels to the entries.
absl::Status PairSplitter::Split(const GeTensor& weights) {
  if (!entries_.empty()) return absl::OkStatus();
  GE_RETURN_IF_ERROR(ChooseOrders(weights));
  const int64_t count = starts_.back();
  entries_.resize(count * (lanes_ + 1) + 1);
  for (int64_t vector = 0, entry = 0; vector < vectors(); ++vector) {
    for (const int32_t row : rows_[vector]) {
      const size_t order = orders_[PanelOf(vector) * shape_.depth + row];
      int8_t* const from = BytesAt(vector, row);
      auto* const to = reinterpret_cast<int8_t*>(&entries_[entry * lanes_]);
      for (int64_t word = 0; word < lanes_ * kWordBytes; word += kWordBytes) {
        for (const size_t place : {0, 2}) {
          const int64_t at = word + kByteOrders[order][place];
          if (IsLargePair(from + word, order, place))
            std::swap(from[at], to[at]);
        }
      }
      entries_[count * lanes_ + entry++] = row;
    }
  }
  row_lists_.resize(panels() * list_size());
  pool_.For(panels(), [&](int64_t panel, int /*worker*/) {
    SortRows(panel,
             std::span(row_lists_).subspan(panel * list_size(), list_size()));
  });
  return absl::OkStatus();
}

// Puts the bytes of each row in their order, and sorts the rows by it.
void PairSplitter::SortRows(int64_t panel, std::span<int32_t> list) const {
  const int64_t row_bytes = width_ * kWordBytes;
  const std::vector<int8_t> given(RowOf(panel, 0), RowOf(panel + 1, 0));
  int32_t sorted = 0;
  for (size_t order = 0; order < kByteOrders.size(); ++order) {
    for (int32_t row = 0; row < shape_.depth; ++row) {
      if (orders_[panel * shape_.depth + row] != order) continue;
      const int8_t* const from = &given[row * row_bytes];
      int8_t* const to = RowOf(panel, sorted);
      for (int64_t i = 0; i < row_bytes; ++i) {
        to[i] = from[i - i % kWordBytes + kByteOrders[order][i % kWordBytes]];
      }
      list[kByteOrders.size() + sorted++] = row;
    }
    list[order] = sorted;
  }
}

}  // namespace ge::cpu
