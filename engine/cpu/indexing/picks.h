#ifndef GEARSHIFT_ENGINE_CPU_INDEXING_PICKS_H_
#define GEARSHIFT_ENGINE_CPU_INDEXING_PICKS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/cpu/indexing/indexing_simd.h"
#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// The cells of `x` that a gather reads or a scatter writes, in row-major order.
// A cell is as many adjacent elements as one index stands for. The picks are
// cut into blocks, whose indices are checked and turned into offsets at once.
class Picks {
 public:
  struct Block {
    int64_t first;  // The number of picks before it.
    int64_t base;   // The place in `x`, in bytes, from which its cells count.
    Cells cells;
  };

  // `op` is any gather or scatter, and the types are exact.
  Picks(const ir::Op& op, const ir::Operands& operands, Isa isa);

  int64_t cell_bytes() const { return cell_bytes_; }
  int64_t block_count() const { return block_count_; }
  // Of the cells of a full block.
  int64_t block_bytes() const { return std::ssize(x_offsets_) * cell_bytes_; }
  // If the blocks are grouped this many at a time, no two groups share a cell,
  // whatever the indices are.
  int64_t blocks_per_group() const { return blocks_per_group_; }

  // Calls `visit` for each of `blocks` in order. Stops at an index that is out
  // of range, and returns false.
  bool Visit(const uint8_t* indices, Range blocks,
             absl::FunctionRef<void(const Block&)> visit) const;

  // The reference's error for the first index that is out of range.
  absl::Status FirstFault(const uint8_t* indices) const;

 private:
  // The strides are in bytes.
  struct Loop {
    int64_t extent;
    int64_t x_stride;
    int64_t index_stride;
  };

  std::vector<Loop> Describe(const ir::Op& op, const ir::Operands& operands);
  void Simplify(const std::vector<Loop>& loops);
  void CutIntoBlocks();
  // Writes the offsets of the first `count` picks of a block.
  bool Locate(const uint8_t* indices, int64_t count, int64_t* offsets) const;

  const IndexingRoutines* routines_;
  int64_t index_size_;
  int64_t index_count_;
  int64_t cell_bytes_;
  // One pick has an index for each of these, and they are adjacent.
  std::vector<IndexedAxis> axes_;
  // The axis of `x` that the first of them is, if errors name it.
  std::optional<int64_t> first_axis_;

  std::vector<Loop> loops_;  // Over the blocks.
  int64_t block_count_ = 0;
  int64_t blocks_per_group_ = 1;
  // Of all the blocks of the last loop, whose last one may be short.
  int64_t picks_per_line_ = 0;
  // For each pick of a block, where its cell is if its indices are 0, and where
  // those are. The second is empty if the indices are a plain vector.
  Extents x_offsets_;
  Extents index_offsets_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_INDEXING_PICKS_H_
