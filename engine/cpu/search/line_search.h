#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_LINE_SEARCH_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_LINE_SEARCH_H_

#include <cstdint>

#include "engine/cpu/search/ranking.h"
#include "ir/ops/reference_utils.h"

namespace ge::cpu {

// A search for the `k` best elements of each line of a tensor. A line runs
// along the middle axis of `shape`. There is at least one, and k is positive.
template <typename Key>
struct LineSearch {
  Ranking<Key> ranking;
  ir::AroundAxis shape;
  int64_t k = 1;
  bool last = false;  // Whether a later element beats an equal one, for k = 1.

  int64_t lines() const { return shape.outer * shape.inner; }
  int64_t elements() const { return lines() * shape.extent; }
};

// Each of these three methods makes a launch that searches operand 0. It writes
// the positions, as [outer, k, inner] with the best first, to the last result.

// Gives each lane of a vector its own line, and inserts each element into a
// sorted list. It takes a k up to kMaxLaneDepth. With an `inner` of 1, it takes
// an extent up to kMaxLaneRow.
inline constexpr int64_t kMaxLaneDepth = 16;
inline constexpr int64_t kMaxLaneRow = kKeyChunk / kKeyPadding;
template <typename Key>
Launch SearchInLanes(const LineSearch<Key>& search);

// Takes a k of 1 and an `inner` of 1.
template <typename Key>
Launch SearchRowsForBest(const LineSearch<Key>& search);

// Takes any search without `last`, for a pool of `threads`.
template <typename Key>
Launch SelectAndSort(const LineSearch<Key>& search, int threads);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_LINE_SEARCH_H_
