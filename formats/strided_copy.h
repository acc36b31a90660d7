#ifndef GEARSHIFT_FORMATS_STRIDED_COPY_H_
#define GEARSHIFT_FORMATS_STRIDED_COPY_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "base/processor.h"
#include "base/thread_pool.h"
#include "formats/plane_kernels.h"
#include "formats/tile_pipeline.h"
#include "graph/types.h"

namespace ge {

// One loop of a copy. Strides are in elements. The source's may be zero or
// negative; the target's are positive and never reach an element twice.
struct CopyAxis {
  int64_t extent;
  int64_t source_stride;
  int64_t target_stride;
};
using CopyAxes = absl::InlinedVector<CopyAxis, 8>;

// How the target is written.
enum class Stores : uint8_t {
  kBySize,
  kCached,
  kStreamed,  // Past the cache, which is faster for what does not fit in it.
};

// What kBySize means for a copy that reads and writes `bytes` in all.
Stores StoresForSize(int64_t bytes);

struct CopyOptions {
  Isa isa = DefaultIsa();
  Stores stores = Stores::kBySize;
  // Elements are cast on the way where these differ.
  DataType from = DT_UNDEFINED;
  DataType to = DT_UNDEFINED;
  // Zeros to write after each run along the axis whose target stride is 1.
  // They are made before any cast.
  int64_t padding = 0;
};

// A copy between two strided arrays, planned once. Planning orders and merges
// the axes, picks the two that are nearest to contiguous in the source and in
// the target, and cuts their plane into tiles that fit the cache.
class StridedCopy {
 public:
  // Copies nothing.
  StridedCopy() = default;
  // The order of `axes` does not matter. `element_size` is the source's.
  StridedCopy(std::span<const CopyAxis> axes, int64_t element_size,
              const CopyOptions& options = {});

  // To a row-major target of shape `dims`.
  static StridedCopy Gather(std::span<const int64_t> dims,
                            std::span<const int64_t> source_strides,
                            int64_t element_size,
                            const CopyOptions& options = {});

  // The pointers are to the elements whose indices are all zero, at any
  // alignment, and the arrays must not overlap. Allocates nothing, and may be
  // called from many threads.
  void Run(const void* source, void* target, ThreadPool* pool = nullptr) const;

 private:
  class TileWalker;

  void ChoosePlane(CopyAxes axes, int64_t source_size, int64_t target_size);
  void ChooseTiles();
  void ChooseStreamedTiles();
  void SetTiles(int64_t rows, int64_t columns);
  bool SuitsStreaming() const;
  void RunTiles(const uint8_t* source, uint8_t* target, int64_t begin,
                int64_t end) const;

  Plane plane_;
  int64_t target_cell_size_ = 0;
  // Planes whose rows lie between those of this one, in bytes.
  CopyAxis layers_ = {1, 0, 0};
  int64_t tile_rows_ = 0;
  int64_t tile_columns_ = 0;
  // The loops over tiles, in bytes. The last three go down the plane, across
  // it, and through the planes that are interleaved with it.
  CopyAxes loops_;
  int64_t tile_count_ = 0;
  int64_t bytes_ = 0;  // Read and written.
  TilePipeline pipeline_;
  bool streams_transposed_ = false;  // In place of the pipeline.
};

// The strides, in elements, of a row-major array.
std::vector<int64_t> RowMajorStrides(std::span<const int64_t> dims);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_STRIDED_COPY_H_
