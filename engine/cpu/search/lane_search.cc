// Searches many lines at once, one in each lane of a vector.
#include <algorithm>

#include "engine/cpu/search/line_search.h"

namespace ge::cpu {
namespace {

// How many leaders a tile of lines has at most.
constexpr int64_t kTileLeaders = kKeyChunk / 2;

template <typename Key>
class LaneSearch {
 public:
  // A row is turned into a column, so the tile holds whole rows. Otherwise a
  // tile is made narrower where that gives an idle thread some work.
  LaneSearch(const LineSearch<Key>& search, const Frame& frame)
      : search_(search),
        x_(frame.operands[0]),
        positions_(frame.result<int64_t>(frame.results.size() - 1)),
        has_rows_(search.shape.inner == 1),
        across_(has_rows_ ? search.shape.outer : search.shape.inner) {
    const int64_t limit =
        has_rows_ ? kKeyChunk / search.shape.extent
                  : RoundUp(CeilDiv(search.lines(), frame.pool.threads()),
                            kKeyPadding);
    stride_ =
        std::min(kTileLeaders / search.k, limit) / kKeyPadding * kKeyPadding;
  }

  void Run(ThreadPool& pool) const {
    const int64_t per_slab = CeilDiv(across_, stride_);
    const int64_t tiles = search_.lines() / across_ * per_slab;
    const int64_t work = search_.elements() * search_.k;
    const int64_t tasks = std::min(tiles, CeilDiv(work, kSearchTask));
    ForTasks(pool, tasks, work, [&](int64_t task, int) {
      const Range share = PartOf(tiles, tasks, task);
      int64_t slab = share.begin / per_slab;
      int64_t line = share.begin % per_slab * stride_;
      for (int64_t left = share.size(); left > 0; --left) {
        SearchTile(slab, line);
        line += stride_;
        if (line < across_) continue;
        line = 0;
        ++slab;
      }
    });
  }

 private:
  void SearchTile(int64_t slab, int64_t line) const {
    KeyChunk<Key> memory;
    const Leaders<Key> leaders = {.keys = memory.data(),
                                  .positions = memory.data() + kTileLeaders,
                                  .depth = search_.k,
                                  .width = std::min(stride_, across_ - line),
                                  .stride = stride_,
                                  .last = search_.last};
    has_rows_ ? ReadRows(line, leaders) : ReadColumns(slab, line, leaders);
    const int64_t step = has_rows_ ? leaders.depth : 1;
    for (int64_t rank = 0; rank < leaders.depth; ++rank) {
      const Key* from = leaders.positions + rank * leaders.stride;
      int64_t* to = positions_ + line * step +
                    (slab * leaders.depth + rank) * search_.shape.inner;
      for (int64_t i = 0, end = leaders.width; i < end; ++i)
        to[i * step] = from[i];
    }
  }

  void ReadRows(int64_t line, const Leaders<Key>& leaders) const {
    const int64_t extent = search_.shape.extent;
    const int64_t width = leaders.width;
    KeyChunk<Key> rows;
    KeyChunk<Key> columns;
    search_.ranking.MakeKeys(x_, line * extent, width * extent, rows.data());
    for (int64_t i = 0; i < extent; ++i) {
#pragma GCC unroll 4
      for (int64_t c = 0; c < width; ++c)
        columns[i * width + c] = rows[c * extent + i];
    }
    search_.ranking.routines().update_leaders(columns.data(), extent, 0,
                                              leaders);
  }

  void ReadColumns(int64_t slab, int64_t line,
                   const Leaders<Key>& leaders) const {
    const auto [outer, extent, inner] = search_.shape;
    const int64_t width = leaders.width;
    const int64_t batch = kKeyChunk / width;
    KeyChunk<Key> keys;
    for (int64_t first = 0; first < extent; first += batch) {
      const int64_t rows = std::min(batch, extent - first);
      const int64_t start = (slab * extent + first) * inner + line;
      const int64_t together = width == inner ? rows : 1;
      for (int64_t row = 0; row < rows; row += together) {
        search_.ranking.MakeKeys(x_, start + row * inner, together * width,
                                 keys.data() + row * width);
      }
      search_.ranking.routines().update_leaders(keys.data(), rows, first,
                                                leaders);
    }
  }

  const LineSearch<Key>& search_;
  const uint8_t* x_;
  int64_t* positions_;
  bool has_rows_;
  int64_t across_;  // How many lines lie side by side. They form a slab.
  int64_t stride_;  // The lines in a whole tile.
};

}  // namespace

template <typename Key>
Launch SearchInLanes(const LineSearch<Key>& search) {
  return {[search](const Frame& frame) {
    LaneSearch<Key>(search, frame).Run(frame.pool);
    return absl::OkStatus();
  }};
}
template Launch SearchInLanes(const LineSearch<int32_t>& search);
template Launch SearchInLanes(const LineSearch<int64_t>& search);

}  // namespace ge::cpu
