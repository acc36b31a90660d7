// Attention of a tile of queries, with a running softmax over blocks of keys.
// Queries, scores and results are held transposed, so keys and values are the
// operands that a product broadcasts, and need no packing.
#include "engine/cpu/attention/streamed_simd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <type_traits>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/attention/streamed_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/attention/span-inl.h"
#include "engine/cpu/simd/bytes-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

constexpr int kQueryVectors = kRegisters == 32 ? 4 : 2;
constexpr int64_t kStripQueries = kQueryVectors * kLanes;
constexpr int kProductRows = 6;

// A matrix whose element (row, step) is broadcast to all queries.
struct Broadcast {
  const float* data;
  int64_t row_stride;
  int64_t step_stride;
};

// c = c * factors + a b for `rows` rows. The rows of b and c have an entry for
// each query. Without `factors`, c is only written.
template <int kRows = kProductRows>
HWY_NOINLINE void MultiplyQueries(Broadcast a, int64_t rows, int64_t steps,
                                  const float* b, const float* factors,
                                  float* c) {
  for (; rows >= kRows; rows -= kRows) {
    Vector sums[kRows][kQueryVectors];
    GE_UNROLL for (auto& row : sums) {
      GE_UNROLL for (Vector& sum : row) sum = Splat(0);
    }
    const float* column = a.data;
    for (int64_t step = 0; step < steps; ++step, column += a.step_stride) {
      Vector row[kQueryVectors];
      GE_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
        row[v] = Load(b + step * kStripQueries + v * kLanes);
      }
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        LoadNoEarlier();
        const Vector factor = Splat(column[r * a.row_stride]);
        GE_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
          AddProduct(factor, row[v], sums[r][v]);
        }
      }
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r, c += kStripQueries) {
      GE_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
        float* const at = c + v * kLanes;
        Store(factors
                  ? hn::MulAdd(Load(at), Load(factors + v * kLanes), sums[r][v])
                  : sums[r][v],
              at);
      }
    }
    a.data += kRows * a.row_stride;
  }
  if constexpr (kRows > 1) {
    if (rows > 0) MultiplyQueries<kRows - 1>(a, rows, steps, b, factors, c);
  }
}

// The keys [begin, end) and their values, as rows of floats.
struct KeyBlock {
  int64_t begin;
  int64_t end;
  Broadcast keys;
  Broadcast values;
};

// As many queries as one product keeps in registers.
class QueryStrip {
 public:
  static int64_t OwnFloats(const KeyHead& head) {
    return (head.key_width + head.value_width) * kStripQueries;
  }

  // Strips may share `scores`.
  QueryStrip(const KeyHead& head, std::span<const QueryRow> queries, float* own,
             float* scores)
      : head_(head),
        queries_(queries),
        packed_(own),
        results_(own + head.key_width * kStripQueries),
        scores_(scores) {
    // Spare lanes repeat the last query.
    for (int64_t i = 0; i < kStripQueries; ++i) {
      const QueryRow& query = queries[std::min(i, std::ssize(queries) - 1)];
      for (int64_t k = 0; k < head.key_width; ++k) {
        packed_[k * kStripQueries + i] = query.q[k] * head.scale;
      }
      begins_[i] = static_cast<int32_t>(query.begin);
      ends_[i] = static_cast<int32_t>(query.end);
      largest_[i] = std::max(query.sink, kLowestScore);
      sums_[i] = query.sink == -kInfinity ? 0 : 1;
    }
    std::fill_n(results_, head.value_width * kStripQueries, 0.0F);
    some_see_ = {std::ranges::min(begins_), std::ranges::max(ends_)};
    all_see_ = {std::ranges::max(begins_), std::ranges::min(ends_)};
  }

  void Attend(KeyBlock block) {
    const int64_t first = std::max(block.begin, some_see_.begin);
    const int64_t count = std::min(block.end, some_see_.end) - first;
    if (count <= 0) return;
    block.keys.data += (first - block.begin) * block.keys.row_stride;
    block.values.data += (first - block.begin) * block.values.row_stride;
    MultiplyQueries(block.keys, count, head_.key_width, packed_, nullptr,
                    scores_);
    for (int64_t i = 0; queries_[0].keep && i < std::ssize(queries_); ++i) {
      DropScores(head_, queries_[i].keep, first, count, scores_ + i,
                 kStripQueries);
    }
    if (head_.softcap != 0) Cap(count);
    if (queries_[0].mask != nullptr) Mask(first, count);
    if (first < all_see_.begin || first + count > all_see_.end)
      Hide(first, count);
    Exponentiate(count);
    MultiplyQueries({block.values.data, 1, block.values.row_stride},
                    head_.value_width, count, scores_, factors_.data(),
                    results_);
  }

  // Returns false if a result is not finite.
  bool WriteResults() {
    for (float& sum : sums_) sum = Normalizer(head_, sum);
    Vector nan_if_spoilt = Splat(0);
    for (int64_t at = 0; at < head_.value_width * kStripQueries; at += kLanes) {
      const Vector result =
          Load(results_ + at) * Load(&sums_[at % kStripQueries]);
      nan_if_spoilt += result * Splat(0);
      Store(result, results_ + at);
    }
    for (int64_t i = 0; i < std::ssize(queries_); ++i) {
      for (int64_t k = 0; k < head_.value_width; ++k) {
        queries_[i].out[k] = results_[k * kStripQueries + i];
      }
    }
    return !std::isnan(SumOf(nan_if_spoilt));
  }

 private:
  struct Keys {
    int64_t begin;
    int64_t end;
  };

  // Replaces each vector of scores with change(scores, key, first query).
  HWY_INLINE void ChangeScores(int64_t count, auto change) const {
    for (int64_t key = 0; key < count; ++key) {
      GE_UNROLL for (int64_t at = 0; at < kStripQueries; at += kLanes) {
        float* const scores = scores_ + key * kStripQueries + at;
        Store(change(Load(scores), key, at), scores);
      }
    }
  }

  void Cap(int64_t count) const {
    ChangeScores(count, [&](Vector x, int64_t, int64_t)
                            HWY_ATTR { return Capped(x, head_.softcap); });
  }

  void Mask(int64_t first, int64_t count) const {
    const float* shared = queries_[0].mask;
    if (std::ranges::count(queries_, shared, &QueryRow::mask) ==
        std::ssize(queries_)) {
      return ChangeScores(count, [&](Vector x, int64_t key, int64_t) HWY_ATTR {
        return Masked(x, Splat(MaskAt(head_, shared, first + key)));
      });
    }
    for (int64_t i = 0; i < std::ssize(queries_); ++i) {
      for (int64_t key = 0; key < count; ++key) {
        const float term = MaskAt(head_, queries_[i].mask, first + key);
        float& score = scores_[key * kStripQueries + i];
        score = term == -kInfinity ? term : score + term;
      }
    }
  }

  void Hide(int64_t first, int64_t count) const {
    ChangeScores(count, [&](Vector x, int64_t key, int64_t at) HWY_ATTR {
      const Integers place = SplatInteger(static_cast<int32_t>(first + key));
      const auto visible =
          hn::AndNot(place < Load(&begins_[at]), place < Load(&ends_[at]));
      return hn::IfThenElse(hn::RebindMask(Tag(), visible), x,
                            Splat(-kInfinity));
    });
  }

  // Turns the scores into weights, and finds the factors that bring earlier
  // sums to the same largest score.
  void Exponentiate(int64_t count) {
    Vector largest[kQueryVectors];
    Vector sums[kQueryVectors];
    GE_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
      largest[v] = Load(&largest_[v * kLanes]);
      sums[v] = Splat(0);
    }
    for (int64_t key = 0; key < count; ++key) {
      GE_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
        largest[v] = hn::Max(Load(scores_ + key * kStripQueries + v * kLanes),
                             largest[v]);
      }
    }
    ChangeScores(count, [&](Vector x, int64_t, int64_t at) HWY_ATTR {
      const Vector weights = QuickExp(x - largest[at / kLanes]);
      sums[at / kLanes] += weights;
      return weights;
    });
    GE_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
      const int64_t at = v * kLanes;
      const Vector factor = QuickExp(Load(&largest_[at]) - largest[v]);
      Store(factor, &factors_[at]);
      Store(largest[v], &largest_[at]);
      Store(hn::MulAdd(Load(&sums_[at]), factor, sums[v]), &sums_[at]);
    }
  }

  template <typename Number>
  using ForEachQuery = std::array<Number, kStripQueries>;

  const KeyHead head_;
  std::span<const QueryRow> queries_;
  float* packed_;   // A row for each element of a query.
  float* results_;  // A row for each element of a value.
  float* scores_;   // A row for each key of a block.
  Keys some_see_;
  Keys all_see_;
  ForEachQuery<int32_t> begins_;
  ForEachQuery<int32_t> ends_;
  ForEachQuery<float> largest_;
  ForEachQuery<float> sums_;
  ForEachQuery<float> factors_;
};

// `count` rows from `first` on, as floats. It prefetches the next block.
template <typename T>
HWY_NOINLINE Broadcast ReadRows(const void* all, int64_t stride, int64_t width,
                                int64_t first, int64_t count, float* widened) {
  const T* rows = static_cast<const T*>(all) + first * stride;
  for (int64_t row = count; row < count + kTileKeys; ++row) {
    for (int64_t at = 0; at < width; at += kCacheLine / sizeof(T)) {
      __builtin_prefetch(rows + row * stride + at, /*rw=*/0, /*locality=*/2);
    }
  }
  if constexpr (std::is_same_v<T, float>) {
    return {rows, stride, 1};
  } else {
    const int64_t padded = RoundUp(width, kLanes);
    const int64_t whole = width / kLanes * kLanes;
    for (float* out = widened; count-- > 0; rows += stride, out += padded) {
      for (int64_t at = 0; at < whole; at += kLanes)
        Store(Load(rows + at), out + at);
      if (whole < width)
        Store(LoadFirst(rows + whole, width - whole), out + whole);
    }
    return {widened, padded, 1};
  }
}

// The strips of a tile share each block of keys while it is in the cache.
template <typename T>
bool AttendTile(const KeyHead& head, std::span<const QueryRow> queries,
                float* scratch) {
  float* const scores = scratch;
  float* const keys = scores + kTileKeys * kStripQueries;
  float* const values = keys + kTileKeys * RoundUp(head.key_width, kLanes);
  float* const own = values + kTileKeys * RoundUp(head.value_width, kLanes);
  std::array<std::optional<QueryStrip>, kMaxTileQueries / kStripQueries> room;
  const auto strips =
      std::span(room).first(CeilDiv(std::ssize(queries), kStripQueries));
  for (int64_t i = 0; i < std::ssize(strips); ++i) {
    const auto rest = queries.subspan(i * kStripQueries);
    strips[i].emplace(head,
                      rest.first(std::min(kStripQueries, std::ssize(rest))),
                      own + i * QueryStrip::OwnFloats(head), scores);
  }
  const int64_t end = std::ranges::max(queries, {}, &QueryRow::end).end;
  // Blocks start at multiples of their size, so that a query's result does not
  // depend on which others share its tile.
  for (int64_t first = std::ranges::min(queries, {}, &QueryRow::begin).begin;
       first < end; first = RoundUp(first + 1, kTileKeys)) {
    const int64_t count = std::min(RoundUp(first + 1, kTileKeys), end) - first;
    const KeyBlock block = {
        first, first + count,
        ReadRows<T>(head.keys, head.key_stride, head.key_width, first, count,
                    keys),
        ReadRows<T>(head.values, head.value_stride, head.value_width, first,
                    count, values)};
    for (auto& strip : strips) strip->Attend(block);
  }
  bool is_finite = true;
  for (auto& strip : strips) is_finite &= strip->WriteResults();
  return is_finite;
}

template <typename T>
constexpr StreamedLoops kLoopsOf = {AttendSpan<T>, MergeSpans, kStripQueries,
                                    AttendTile<T>};

constexpr std::array kStreamedLoops = {kLoopsOf<float>, kLoopsOf<Float16>};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const StreamedLoops& StreamedLoopsFor(Isa isa, bool half) {
  return (*GE_SIMD_SELECT(isa, kStreamedLoops))[half ? 1 : 0];
}

}  // namespace ge::cpu
#endif
