#ifndef GEARSHIFT_FORMATS_TILE_PIPELINE_H_
#define GEARSHIFT_FORMATS_TILE_PIPELINE_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "base/isa.h"
#include "formats/plane_kernels.h"
#include "graph/types.h"

namespace ge {

inline constexpr int64_t kMaxTileBytes = 64 << 10;
// Streamed rows that are not adjacent each hold back a part of a cache line.
inline constexpr int64_t kMaxStreamedRows = 256;

// The part of a copy that is worked on at one time. Its cell size is that of
// the source.
struct Tile {
  Plane plane;
  const uint8_t* source = nullptr;
  uint8_t* target = nullptr;
  // Whether its rows begin or end here, rather than in the tiles beside it.
  bool begins_rows = true;
  bool ends_rows = true;
};

// Kernels are fastest on multiples of these many rows and columns.
struct Grain {
  int64_t rows = 1;
  int64_t columns = 1;
};

struct TilePipeline {
  Isa isa = Isa::kPortable;
  Grain grain;
  // Elements are cast where the types differ.
  DataType from = DT_UINT8;
  DataType to = DT_UINT8;
  bool prefetches = false;
  bool streams = false;
};

// Copies `count` tiles, which `next_tile` gives in order. Three are in flight:
// while one is rearranged in the cache, a later one is prefetched and the last
// is cast and written out, a little of each in turn. Memory thus sees the
// steady mix of long reads and writes that memcpy gives it.
void RunTilePipeline(const TilePipeline& pipeline, int64_t count,
                     absl::FunctionRef<Tile()> next_tile);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_TILE_PIPELINE_H_
