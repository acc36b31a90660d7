#ifndef GEARSHIFT_ENGINE_CPU_ATTENTION_STREAMED_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_ATTENTION_STREAMED_SIMD_H_

#include <cstdint>
#include <span>

#include "base/checked_math.h"
#include "engine/cpu/simd/lanes.h"

// Attention that reads keys and values where they lie, as plain rows.
namespace ge::cpu {

// The keys and values of one head, in float32 or float16.
struct KeyHead {
  // What a span of keys leaves for one query: the weighted values in whole
  // vectors, then the largest score and the sum of the weights.
  int64_t partial_floats() const {
    return RoundUp(value_width, kMaxLanes) + kMaxLanes;
  }

  const void* keys;
  const void* values;
  int64_t key_stride;  // In elements.
  int64_t value_stride;
  int64_t key_width;
  int64_t value_width;
  float scale;
  float softcap;        // 0 for none.
  int64_t mask_length;  // The last entry of a mask stands for all later keys.
  int64_t keep_length;  // Likewise.
  bool empty_gives_zeros;  // For a query that sees no key. Otherwise NaN.
};

struct QueryRow {
  const float* q;
  const float* mask;    // May be null.
  const uint8_t* keep;  // Likewise.
  int64_t begin;        // The keys that it may see.
  int64_t end;
  float sink;  // -inf for none.
  float* out;
};

inline constexpr int64_t kSpanKeys = 128;
inline constexpr int64_t kMaxSpanQueries = 4;
inline constexpr int64_t kTileKeys = 48;
inline constexpr int64_t kMaxTileQueries = 4 * kMaxLanes;

struct StreamedLoops {
  // For few queries. Each lane of a sum has another element of a head.
  //
  // Attends to the keys [begin, end), at most kSpanKeys, which all the queries
  // may see. It writes one partial for each, `stride` floats apart.
  void (*attend_span)(const KeyHead& head, std::span<const QueryRow> queries,
                      int64_t begin, int64_t end, float* partials,
                      int64_t stride);
  // Writes a query's result from its `count` consecutive partials.
  void (*merge)(const KeyHead& head, const QueryRow& query, float* partials,
                int64_t count);

  // For many queries. Each lane has another query, so a softmax never sums
  // across lanes. A tile is cut into strips of so many queries.
  int64_t strip_queries;
  // Writes the results of up to kMaxTileQueries. It returns false if one is not
  // finite, which may be the fault of a value that was hidden from its query.
  bool (*attend_tile)(const KeyHead& head, std::span<const QueryRow> queries,
                      float* scratch);
};

inline int64_t TileScratchFloats(const KeyHead& head) {
  const int64_t widths =
      RoundUp(head.key_width, kMaxLanes) + RoundUp(head.value_width, kMaxLanes);
  return widths * (kMaxTileQueries + kTileKeys) + kTileKeys * kMaxTileQueries;
}

const StreamedLoops& StreamedLoopsFor(Isa isa, bool half);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ATTENTION_STREAMED_SIMD_H_
