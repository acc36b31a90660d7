// Attention of a tile of queries, with a running softmax over blocks of keys.
// Queries, scores and results are held transposed, so keys and values are the
// operands that a product broadcasts, and need no packing.
#include "engine/cpu/attention/streamed_simd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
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
constexpr int64_t kTileQueries = kQueryVectors * kLanes;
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
        row[v] = Load(b + step * kTileQueries + v * kLanes);
      }
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vector factor = Splat(column[r * a.row_stride]);
        GE_UNROLL for (int v = 0; v < kQueryVectors; ++v) {
          AddProduct(factor, row[v], sums[r][v]);
        }
      }
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r, c += kTileQueries) {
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

template <typename T>
class TileAttention {
 public:
  TileAttention(const KeyHead& head, std::span<const QueryRow> queries,
                float* scratch)
      : head_(head),
        queries_(queries),
        packed_(scratch),
        results_(packed_ + head.key_width * kTileQueries),
        scores_(results_ + head.value_width * kTileQueries),
        widened_(scores_ + kTileKeys * kTileQueries) {
    // Spare lanes repeat the last query.
    for (int64_t i = 0; i < kTileQueries; ++i) {
      const QueryRow& query = queries[std::min(i, std::ssize(queries) - 1)];
      for (int64_t k = 0; k < head.key_width; ++k) {
        packed_[k * kTileQueries + i] = query.q[k] * head.scale;
      }
      begins_[i] = static_cast<int32_t>(query.begin);
      ends_[i] = static_cast<int32_t>(query.end);
      largest_[i] = std::max(query.sink, kLowestScore);
      sums_[i] = query.sink == -kInfinity ? 0 : 1;
    }
    std::fill_n(results_, head.value_width * kTileQueries, 0.0F);
  }

  bool Run() {
    const auto [begin, all_begin] = std::ranges::minmax(begins_);
    const auto [all_end, end] = std::ranges::minmax(ends_);
    // Blocks start at multiples of their size, so that a query's result does
    // not depend on which others share its tile.
    for (int64_t next = begin; next < end;) {
      const int64_t first = next;
      next = std::min<int64_t>(RoundUp(first + 1, kTileKeys), end);
      const int64_t count = next - first;
      MultiplyQueries(
          Rows(head_.keys, head_.key_stride, head_.key_width, first, count),
          count, head_.key_width, packed_, nullptr, scores_);
      for (int64_t i = 0; queries_[0].keep && i < std::ssize(queries_); ++i) {
        DropScores(head_, queries_[i].keep, first, count, scores_ + i,
                   kTileQueries);
      }
      if (head_.softcap != 0) Cap(count);
      if (queries_[0].mask != nullptr) Mask(first, count);
      if (first < all_begin || next > all_end) Hide(first, count);
      Exponentiate(count);
      const Broadcast values = Rows(head_.values, head_.value_stride,
                                    head_.value_width, first, count);
      MultiplyQueries({values.data, 1, values.row_stride}, head_.value_width,
                      count, scores_, factors_.data(), results_);
    }
    return WriteResults();
  }

 private:
  Broadcast Rows(const void* all, int64_t stride, int64_t width, int64_t first,
                 int64_t count) const {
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
      for (int64_t row = 0; row < count; ++row, rows += stride) {
        for (int64_t at = 0; at < width; at += kLanes) {
          Store(at + kLanes <= width ? Load(rows + at)
                                     : LoadFirst(rows + at, width - at),
                widened_ + row * padded + at);
        }
      }
      return {widened_, padded, 1};
    }
  }

  // Replaces each vector of scores with change(scores, key, first query).
  HWY_INLINE void ChangeScores(int64_t count, auto change) const {
    for (int64_t key = 0; key < count; ++key) {
      GE_UNROLL for (int64_t at = 0; at < kTileQueries; at += kLanes) {
        float* const scores = scores_ + key * kTileQueries + at;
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
        float& score = scores_[key * kTileQueries + i];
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
        largest[v] = hn::Max(Load(scores_ + key * kTileQueries + v * kLanes),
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

  bool WriteResults() {
    for (float& sum : sums_) sum = Normalizer(head_, sum);
    Vector nan_if_spoilt = Splat(0);
    for (int64_t at = 0; at < head_.value_width * kTileQueries; at += kLanes) {
      const Vector result =
          Load(results_ + at) * Load(&sums_[at % kTileQueries]);
      nan_if_spoilt += result * Splat(0);
      Store(result, results_ + at);
    }
    for (int64_t i = 0; i < std::ssize(queries_); ++i) {
      for (int64_t k = 0; k < head_.value_width; ++k) {
        queries_[i].out[k] = results_[k * kTileQueries + i];
      }
    }
    return !std::isnan(SumOf(nan_if_spoilt));
  }

  template <typename Number>
  using ForEachQuery = std::array<Number, kTileQueries>;

  const KeyHead head_;
  std::span<const QueryRow> queries_;
  float* packed_;   // A row for each element of a query.
  float* results_;  // A row for each element of a value.
  float* scores_;   // A row for each key of a block.
  float* widened_;  // The block's keys or values, if they are float16.
  ForEachQuery<int32_t> begins_;
  ForEachQuery<int32_t> ends_;
  ForEachQuery<float> largest_;
  ForEachQuery<float> sums_;
  ForEachQuery<float> factors_;
};

template <typename T>
bool AttendTile(const KeyHead& head, std::span<const QueryRow> queries,
                float* scratch) {
  return TileAttention<T>(head, queries, scratch).Run();
}

template <typename T>
constexpr StreamedLoops kLoopsOf = {AttendSpan<T>, MergeSpans, kTileQueries,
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
