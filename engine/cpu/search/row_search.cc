// Finds the best element of each contiguous row.
#include <algorithm>
#include <limits>

#include "base/interruption.h"
#include "engine/cpu/search/line_search.h"

namespace ge::cpu {
namespace {

// Rows that fit in a chunk share one.
template <typename Key>
void SearchShortRows(const LineSearch<Key>& search, const Frame& frame,
                     int64_t* positions) {
  const int64_t rows = search.shape.outer;
  const int64_t extent = search.shape.extent;
  const int64_t batch = kKeyChunk / extent;
  const int64_t tasks = CeilDiv(search.elements(), kSearchTask);
  ForTasks(frame.pool, tasks, search.elements(), [&](int64_t task, int) {
    const Range share = PartOf(rows, tasks, task);
    KeyChunk<Key> keys;
    for (int64_t row = share.begin; row < share.end; row += batch) {
      const int64_t count = std::min(batch, share.end - row);
      search.ranking.MakeKeys(frame.operands[0], row * extent, count * extent,
                              keys.data());
      search.ranking.routines().find_best(keys.data(), count, extent,
                                          search.last, positions + row);
    }
  });
}

// The best key in a part of a row, and the start of the chunk that holds it.
template <typename Key>
struct Peak {
  Key key;
  int64_t chunk;

  void Meet(const Peak& later, bool last) {
    if (later.key > key || (last && later.key == key)) *this = later;
  }
};

// Finds the chunk with the best key, and then looks only there for its place.
template <typename Key>
absl::Status SearchLongRows(const LineSearch<Key>& search, const Frame& frame,
                            int64_t* positions) {
  constexpr int64_t kChunk = kKeyChunk / 4;
  const int64_t rows = search.shape.outer;
  const int64_t extent = search.shape.extent;
  const int64_t parts = CeilDiv(extent, kSearchTask);
  const auto make_keys = [&](int64_t row, int64_t chunk, KeyChunk<Key>& keys) {
    const int64_t count = std::min(kChunk, extent - chunk);
    search.ranking.MakeKeys(frame.operands[0], row * extent + chunk, count,
                            keys.data());
    return count;
  };
  auto* const peaks = reinterpret_cast<Peak<Key>*>(frame.scratch);
  ForTasks(frame.pool, rows * parts, search.elements(), [&](int64_t task, int) {
    const int64_t row = task / parts;
    const int64_t begin = task % parts * kSearchTask;
    const int64_t end = std::min(begin + kSearchTask, extent);
    KeyChunk<Key> keys;
    Peak<Key> peak = {std::numeric_limits<Key>::min(), begin};
    for (Peak<Key> next = peak; next.chunk < end; next.chunk += kChunk) {
      const int64_t count = make_keys(row, next.chunk, keys);
      search.ranking.routines().block_maxima(keys.data(), count, count,
                                             &next.key);
      peak.Meet(next, search.last);
    }
    peaks[task] = peak;
  });
  GE_RETURN_IF_ERROR(Interruption::Check());
  ForTasks(frame.pool, rows, rows * kChunk, [&](int64_t row, int) {
    Peak<Key> peak = peaks[row * parts];
    for (int64_t i = 1; i < parts; ++i)
      peak.Meet(peaks[row * parts + i], search.last);
    KeyChunk<Key> keys;
    const int64_t count = make_keys(row, peak.chunk, keys);
    search.ranking.routines().find_best(keys.data(), 1, count, search.last,
                                        positions + row);
    positions[row] += peak.chunk;
  });
  return absl::OkStatus();
}

}  // namespace

template <typename Key>
Launch SearchRowsForBest(const LineSearch<Key>& search) {
  const bool is_long = search.shape.extent > kKeyChunk;
  const auto run = [=](const Frame& frame) {
    auto* positions = frame.result<int64_t>(frame.results.size() - 1);
    if (is_long) return SearchLongRows(search, frame, positions);
    SearchShortRows(search, frame, positions);
    return absl::OkStatus();
  };
  const int64_t peaks =
      is_long ? search.lines() * CeilDiv(search.shape.extent, kSearchTask) : 0;
  return {run, peaks * int64_t{sizeof(Peak<Key>)}};
}
template Launch SearchRowsForBest(const LineSearch<int32_t>& search);
template Launch SearchRowsForBest(const LineSearch<int64_t>& search);

}  // namespace ge::cpu
