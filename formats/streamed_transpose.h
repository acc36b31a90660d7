#ifndef GEARSHIFT_FORMATS_STREAMED_TRANSPOSE_H_
#define GEARSHIFT_FORMATS_STREAMED_TRANSPOSE_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "base/isa.h"
#include "formats/plane_kernels.h"
#include "formats/tile_pipeline.h"

// Transposes planes that are too large for the cache. A *strip* of a few rows
// is transposed into a buffer that stays in the L1 cache, and is streamed to
// the target at once. Long rows are cut into *bands*, and the strips go down
// one band after the other.
namespace ge {

// Whether StreamTransposedTiles() is the faster way to copy `plane`.
bool SuitsStreamedTranspose(const Plane& plane);

// Whether a strip has whole rows, which follow each other in the target.
bool HasShortAdjacentRows(const Plane& plane);
// Whether the source of a band is one run of bytes that fits the L2 cache.
bool HasShortAdjacentColumns(const Plane& plane);

// Copies `count` tiles of such a plane, which `next_tile` gives in order.
void StreamTransposedTiles(Isa isa, int64_t count,
                           absl::FunctionRef<Tile()> next_tile);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_STREAMED_TRANSPOSE_H_
