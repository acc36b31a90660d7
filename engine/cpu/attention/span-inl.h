// Attention of a few queries to a span of keys, which is what decoding waits
// for. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_ATTENTION_SPAN_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_ATTENTION_SPAN_INL_H_
#undef GEARSHIFT_ENGINE_CPU_ATTENTION_SPAN_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_ATTENTION_SPAN_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include "engine/cpu/attention/streamed_simd.h"
#include "engine/cpu/simd/halves-inl.h"
#include "engine/cpu/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// The largest score starts here, so that a hidden one gets the weight 0 even
// where all are hidden.
inline constexpr float kLowestScore = std::numeric_limits<float>::lowest();

HWY_INLINE Vector Capped(Vector scores, float softcap) {
  return Tanh(scores / Splat(softcap)) * Splat(softcap);
}

HWY_INLINE float MaskAt(const KeyHead& head, const float* mask, int64_t key) {
  return mask[std::min(key, head.mask_length - 1)];
}

// Zeroes those of `count` scores, `stride` apart and from the key `first` on,
// that `keep` drops.
HWY_INLINE void DropScores(const KeyHead& head, const uint8_t* keep,
                           int64_t first, int64_t count, float* scores,
                           int64_t stride) {
  for (int64_t i = 0; keep != nullptr && i < count; ++i) {
    if (keep[std::min(first + i, head.keep_length - 1)] == 0)
      scores[i * stride] = 0;
  }
}

HWY_INLINE Vector Masked(Vector scores, Vector mask) {
  return hn::IfThenElse(mask == Splat(-kInfinity), mask, scores + mask);
}

// The factor that turns weighted values into a result.
HWY_INLINE float Normalizer(const KeyHead& head, float sum) {
  return sum == 0 && head.empty_gives_zeros ? 0 : 1 / sum;
}

template <typename T, int kQueries>
class SpanAttention {
 public:
  SpanAttention(const KeyHead& head, const QueryRow* queries, int64_t begin,
                int64_t end)
      : head_(head),
        queries_(queries),
        begin_(begin),
        count_(end - begin),
        keys_(static_cast<const T*>(head.keys) + begin * head.key_stride),
        values_(static_cast<const T*>(head.values) +
                begin * head.value_stride) {}

  void Run(float* partials, int64_t stride) {
    for (int64_t key = 0; key < count_; key += kLanes) {
      const Sums sums = Score<kLanes>(key);
      GE_UNROLL for (int r = 0; r < kQueries; ++r) {
        Store(sums.of[r] * Splat(head_.scale), &weights_[r][key]);
      }
    }
    for (int r = 0; r < kQueries; ++r) {
      Exponentiate(r,
                   partials + r * stride + head_.partial_floats() - kMaxLanes);
    }
    constexpr int kVectors = kRegisters == 32 || kQueries <= 2 ? 4 : 2;
    int64_t at = 0;
    for (; at + kVectors * kLanes <= head_.value_width;
         at += kVectors * kLanes) {
      Weigh<kVectors>(at, partials, stride);
    }
    for (; at < head_.value_width; at += kLanes) Weigh<1>(at, partials, stride);
  }

 private:
  struct Sums {
    Vector of[kQueries];
  };

  // Halves the lanes that each key has in `a` and in `b`, and joins the two.
  static HWY_INLINE Sums Join(const Sums& a, const Sums& b) {
    Sums joined;
    GE_UNROLL for (int r = 0; r < kQueries; ++r) {
      joined.of[r] = hn::ConcatEven(Tag(), b.of[r], a.of[r]) +
                     hn::ConcatOdd(Tag(), b.of[r], a.of[r]);
    }
    return joined;
  }

  // The products with kKeys keys, each of which has an equal part of the lanes.
  // Past the end of the span, the last key repeats.
  template <int kKeys>
  HWY_INLINE Sums Score(int64_t first) const {
    constexpr int kTogether = kRegisters == 32 ? 4 : 2;
    if constexpr (kKeys > kTogether) {
      const Sums low = Score<kKeys / 2>(first);
      return Join(low, Score<kKeys / 2>(first + kKeys / 2));
    } else {
      Sums sums[kKeys];
      const T* rows[kKeys];
      GE_UNROLL for (int i = 0; i < kKeys; ++i) {
        const int64_t key = std::min(first + i, count_ - 1);
        rows[i] = keys_ + key * head_.key_stride;
        GE_UNROLL for (Vector& sum : sums[i].of) sum = Splat(0);
      }
      const T* const values = values_ + first * head_.value_stride;
      const auto add = [&](int64_t at, auto load) HWY_ATTR {
        Vector q[kQueries];
        GE_UNROLL for (int r = 0; r < kQueries; ++r) {
          q[r] = load(queries_[r].q + at);
        }
        GE_UNROLL for (int i = 0; i < kKeys; ++i) {
          __builtin_prefetch(values + i * head_.value_stride + at);
          const Vector key = load(rows[i] + at);
          GE_UNROLL for (int r = 0; r < kQueries; ++r) {
            sums[i].of[r] = hn::MulAdd(q[r], key, sums[i].of[r]);
          }
        }
      };
      const int64_t rest = head_.key_width % kLanes;
      for (int64_t at = 0; at < head_.key_width - rest; at += kLanes) {
        add(at, [](const auto* from) HWY_ATTR { return Load(from); });
      }
      if (rest > 0) {
        add(head_.key_width - rest, [rest](const auto* from) HWY_ATTR {
          return LoadFirst(from, rest);
        });
      }
      if constexpr (kKeys == 2) {
        return Join(sums[0], sums[1]);
      } else {
        return Join(Join(sums[0], sums[1]), Join(sums[2], sums[3]));
      }
    }
  }

  // Turns the scores of query `r` into weights, and writes their largest score
  // and their sum to `totals`.
  void Exponentiate(int r, float* totals) {
    float* const row = weights_[r].data();
    const int64_t padded = RoundUp(count_, kLanes);
    DropScores(head_, queries_[r].keep, begin_, count_, row, 1);
    for (int64_t i = 0; head_.softcap != 0 && i < padded; i += kLanes) {
      Store(Capped(Load(row + i), head_.softcap), row + i);
    }
    for (int64_t i = 0; queries_[r].mask && i < count_; ++i) {
      const float term = MaskAt(head_, queries_[r].mask, begin_ + i);
      row[i] = term == -kInfinity ? term : row[i] + term;
    }
    const auto load = [&](int64_t i) HWY_ATTR {
      return hn::IfThenElse(hn::FirstN(Tag(), std::min(count_ - i, kLanes)),
                            Load(row + i), Splat(-kInfinity));
    };
    Vector largest = Splat(kLowestScore);
    for (int64_t i = 0; i < padded; i += kLanes) {
      largest = hn::IfThenElse(largest < load(i), load(i), largest);
    }
    totals[0] = LargestOf(largest);
    Vector sum = Splat(0);
    for (int64_t i = 0; i < padded; i += kLanes) {
      const Vector weights = QuickExp(load(i) - Splat(totals[0]));
      Store(weights, row + i);
      sum += weights;
    }
    totals[1] = SumOf(sum);
  }

  template <int kVectors>
  HWY_INLINE void Weigh(int64_t at, float* partials, int64_t stride) const {
    Vector sums[kQueries][kVectors];
    GE_UNROLL for (auto& row : sums) {
      GE_UNROLL for (Vector& sum : row) sum = Splat(0);
    }
    const int64_t left = head_.value_width - at;
    const T* next_keys = keys_ + count_ * head_.key_stride + at;
    const T* row = values_ + at;
    const auto add = [&](int64_t key, auto is_hidden) HWY_ATTR {
      Vector value[kVectors];
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        if (v * kLanes * sizeof(T) % kCacheLine == 0) {
          __builtin_prefetch(next_keys + v * kLanes);
        }
        value[v] = kVectors == 1 && left < kLanes ? LoadFirst(row, left)
                                                  : Load(row + v * kLanes);
      }
      GE_UNROLL for (int r = 0; r < kQueries; ++r) {
        if (is_hidden(r)) continue;
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] =
              hn::MulAdd(Splat(weights_[r][key]), value[v], sums[r][v]);
        }
      }
      row += head_.value_stride;
      next_keys += head_.key_stride;
    };
    // A weight of 0 would not hide a value that is not finite.
    for (int64_t key = 0; queries_->mask && key < count_; ++key) {
      add(key, [&](int r) HWY_ATTR {
        return MaskAt(head_, queries_[r].mask, begin_ + key) == -kInfinity;
      });
    }
    for (int64_t key = 0; !queries_->mask && key < count_; ++key) {
      add(key, [](int /*r*/) { return false; });
    }
    GE_UNROLL for (int r = 0; r < kQueries; ++r) {
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        Store(sums[r][v], partials + r * stride + at + v * kLanes);
      }
    }
  }

  const KeyHead head_;
  const QueryRow* queries_;
  int64_t begin_;
  int64_t count_;
  const T* keys_;
  const T* values_;
  alignas(
      kCacheLine) std::array<std::array<float, kSpanKeys>, kQueries> weights_;
};

template <typename T, int kQueries = kMaxSpanQueries>
void AttendSpan(const KeyHead& head, std::span<const QueryRow> queries,
                int64_t begin, int64_t end, float* partials, int64_t stride) {
  if constexpr (kQueries > 1) {
    if (queries.size() < kQueries) {
      return AttendSpan<T, kQueries - 1>(head, queries, begin, end, partials,
                                         stride);
    }
  }
  SpanAttention<T, kQueries>(head, queries.data(), begin, end)
      .Run(partials, stride);
}

inline void MergeSpans(const KeyHead& head, const QueryRow& query,
                       float* partials, int64_t count) {
  const int64_t stride = head.partial_floats();
  float* const totals = partials + stride - kMaxLanes;
  float largest = std::max(query.sink, kLowestScore);
  for (int64_t i = 0; i < count; ++i) {
    largest = std::max(largest, totals[i * stride]);
  }
  const auto weight_of = [&](float score) HWY_ATTR {
    return hn::GetLane(QuickExp(Splat(score - largest)));
  };
  float sum = weight_of(query.sink);
  for (int64_t i = 0; i < count; ++i) {
    totals[i * stride] = weight_of(totals[i * stride]);
    sum += totals[i * stride] * totals[i * stride + 1];
  }
  for (int64_t at = 0; at < head.value_width; at += kLanes) {
    Vector result = Splat(0);
    for (int64_t i = 0; i < count; ++i) {
      result = hn::MulAdd(Splat(totals[i * stride]),
                          Load(partials + i * stride + at), result);
    }
    StoreFirst(result * Splat(Normalizer(head, sum)), query.out + at,
               std::min(head.value_width - at, kLanes));
  }
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_ATTENTION_SPAN_INL_H_
