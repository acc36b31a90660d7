#ifndef GEARSHIFT_ENGINE_CPU_INDEXING_INDEXING_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_INDEXING_INDEXING_SIMD_H_

#include <cstdint>

#include "base/isa.h"
#include "graph/types.h"

// The inner loops of gathers, scatters and positional ops. Offsets, sizes and
// strides are in bytes.
namespace ge::cpu {

// An axis along which indices count.
struct IndexedAxis {
  int64_t extent;
  int64_t stride;
};

// Runs of `size` bytes at arbitrary places of a tensor.
struct Cells {
  const int64_t* offsets;
  int64_t count;
  int64_t size;
};

// With shorter cells, telling who owns one would cost more than updating it.
inline constexpr int64_t kMinOwnedCellBytes = 128;

// The offsets at which one thread of a scatter writes. It skips other cells.
// With cells shorter than kMinOwnedCellBytes, it must own them all.
struct OwnedOffsets {
  int64_t begin;
  int64_t end;

  bool Contains(int64_t offset) const {
    return static_cast<uint64_t>(offset - begin) <
           static_cast<uint64_t>(end - begin);
  }
};

// Applies `updates`, which are adjacent, to the cells of `x` in order.
using UpdateCells = void (*)(Cells cells, OwnedOffsets owned,
                             const uint8_t* updates, uint8_t* x);

// A matrix whose rows are contiguous in the source.
struct AddedRows {
  int64_t rows;
  int64_t columns;
  int64_t source_row_stride;
  int64_t target_row_stride;
  int64_t target_column_stride;
};

// The loops that compute in one data type.
struct NumberRoutines {
  UpdateCells add;
  UpdateCells mul;
  UpdateCells max;
  UpdateCells min;
  void (*add_rows)(AddedRows matrix, const uint8_t* source, uint8_t* target);
  // Writes `i * step + start` to element i of `out`, from `begin` to `end`.
  void (*range)(const uint8_t* start, const uint8_t* step, int64_t begin,
                int64_t end, uint8_t* out);
};

struct IndexingRoutines {
  // offsets[i] = from[i] + indices[i] * stride, where a negative index counts
  // from the end. Returns false if an index is out of range.
  using Locate = bool (*)(const uint8_t* indices, int64_t count,
                          IndexedAxis axis, const int64_t* from,
                          int64_t* offsets);
  Locate locate_int32;
  Locate locate_int64;

  // Copies the cells of `x` to adjacent places.
  void (*take)(Cells cells, const uint8_t* x, uint8_t* out);
  UpdateCells put;

  // Null for a type that the processor has no arithmetic for.
  const NumberRoutines* (*numbers)(DataType type);
};

const IndexingRoutines& IndexingRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_INDEXING_INDEXING_SIMD_H_
