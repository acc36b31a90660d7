// Selects the k best elements of a line, and sorts them.
//
// A long line is cut into blocks. Its k best elements lie in the k blocks with
// the best maxima, and are at least as good as the worst of those maxima. So
// one pass over the line leaves few candidates, whatever the order of its
// elements.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/cpu/search/line_search.h"

namespace ge::cpu {
namespace {

template <typename Key>
class Selection {
 public:
  Selection(const LineSearch<Key>& search, int threads)
      : search_(search),
        most_(search.k + search.k / 4 + 2),
        candidates_(search.shape.extent) {
    // This size makes the maxima about as many as the candidates, at worst.
    const auto even =
        static_cast<int64_t>(std::sqrt(search.shape.extent / search.k));
    block_ = std::clamp(RoundUp(even, kKeyPadding), 2 * kKeyPadding, kKeyChunk);
    if (search.shape.extent >= 2 * most_ * block_) {
      blocks_ = CeilDiv(search.shape.extent, block_);
      candidates_ = most_ * block_;
    }
    shares_lines_ = search.lines() < threads && blocks_ > 0 &&
                    search.shape.extent > kSearchTask;
    slots_ = shares_lines_ ? 1 : std::min<int64_t>(search.lines(), threads);
  }

  int64_t scratch_bytes() const { return slots_ * slot_bytes(); }

  absl::Status operator()(const Frame& frame) const {
    const int64_t lines = search_.lines();
    if (shares_lines_) {
      for (int64_t line = 0; line < lines; ++line) SearchLine(frame, line, 0);
      return absl::OkStatus();
    }
    // Sorting makes a line cost more than its elements alone would.
    const int64_t work = search_.elements() + 64 * lines * search_.k;
    const int64_t tasks = std::min(lines, CeilDiv(work, kSearchTask));
    ForTasks(frame.pool, tasks, work, [&](int64_t task, int worker) {
      const Range share = PartOf(lines, tasks, task);
      for (int64_t line = share.begin; line < share.end; ++line) {
        SearchLine(frame, line, tasks <= slots_ ? task : worker);
      }
    });
    return absl::OkStatus();
  }

 private:
  int64_t slot_bytes() const {
    return BytesOfEntries<Key>(candidates_) + BytesOfEntries<Key>(blocks_) +
           BytesOfEntries<Key>(std::min(most_, candidates_));
  }

  void SearchLine(const Frame& frame, int64_t line, int64_t slot) const {
    const auto [outer, extent, inner] = search_.shape;
    const int64_t slab = inner == 1 ? line : line / inner;
    const int64_t column = line - slab * inner;
    const int64_t start = slab * extent * inner + column;
    uint8_t* memory = frame.scratch + slot * slot_bytes();
    Entries<Key> candidates = TakeEntries<Key>(memory, candidates_);
    const Entries<Key> maxima = TakeEntries<Key>(memory, blocks_);
    const Entries<Key> spare =
        TakeEntries<Key>(memory, std::min(most_, candidates_));

    if (blocks_ > 0) {
      FindMaxima(frame, start, maxima.keys);
      ReadBestBlocks(frame, start, maxima, candidates);
    } else {
      search_.ranking.MakeKeys(frame.operands[0], start, inner, extent,
                               candidates.keys);
      std::iota(candidates.positions, candidates.positions + extent, 0);
      candidates.count = extent;
    }
    search_.ranking.routines().narrow(search_.k, most_, candidates);
    const Key* best = search_.ranking.Sort(candidates, spare);
    int64_t* to = frame.result<int64_t>(frame.results.size() - 1) +
                  slab * search_.k * inner + column;
    // There are fewer than k candidates only in a run that was interrupted.
    const int64_t count = std::min(search_.k, candidates.count);
    for (int64_t i = 0; i < count; ++i) to[i * inner] = best[i];
  }

  void MakeKeys(const Frame& frame, int64_t start, Range range,
                KeyChunk<Key>& keys) const {
    const int64_t inner = search_.shape.inner;
    search_.ranking.MakeKeys(frame.operands[0], start + range.begin * inner,
                             inner, range.size(), keys.data());
  }

  void FindMaxima(const Frame& frame, int64_t start, Key* maxima) const {
    const int64_t extent = search_.shape.extent;
    const int64_t batch = kKeyChunk / block_;
    const auto find = [&](Range blocks) {
      KeyChunk<Key> keys;
      for (int64_t i = blocks.begin; i < blocks.end; i += batch) {
        const Range range = {
            i * block_,
            std::min(std::min(i + batch, blocks.end) * block_, extent)};
        MakeKeys(frame, start, range, keys);
        search_.ranking.routines().block_maxima(keys.data(), range.size(),
                                                block_, maxima + i);
      }
    };
    if (!shares_lines_) return find({0, blocks_});
    const int64_t tasks = CeilDiv(extent, kSearchTask);
    ForTasks(frame.pool, tasks, extent,
             [&](int64_t task, int) { find(PartOf(blocks_, tasks, task)); });
  }

  void ReadBestBlocks(const Frame& frame, int64_t start, Entries<Key> maxima,
                      Entries<Key>& candidates) const {
    maxima.count = blocks_;
    std::iota(maxima.positions, maxima.positions + blocks_, 0);
    search_.ranking.routines().narrow(search_.k, most_, maxima);
    const Key least =
        *std::min_element(maxima.keys, maxima.keys + maxima.count);
    KeyChunk<Key> keys;
    for (int64_t i = 0; i < maxima.count; ++i) {
      const int64_t begin = maxima.positions[i] * block_;
      const Range block = {begin,
                           std::min(begin + block_, search_.shape.extent)};
      MakeKeys(frame, start, block, keys);
      search_.ranking.routines().append(keys.data(), block.size(), begin, least,
                                        candidates);
    }
  }

  LineSearch<Key> search_;
  // Narrowing may leave this many, since it is slow to hit k exactly.
  int64_t most_;
  int64_t candidates_;  // The most that a line can have.
  int64_t block_;
  int64_t blocks_ = 0;  // 0 where a line is too short for them to help.
  bool shares_lines_;   // Whether all threads work on one line at a time.
  int64_t slots_;       // How many lines may be under way at once.
};

}  // namespace

template <typename Key>
Launch SelectAndSort(const LineSearch<Key>& search, int threads) {
  const Selection<Key> selection(search, threads);
  return {selection, selection.scratch_bytes()};
}
template Launch SelectAndSort(const LineSearch<int32_t>& search, int threads);
template Launch SelectAndSort(const LineSearch<int64_t>& search, int threads);

}  // namespace ge::cpu
