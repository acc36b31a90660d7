#include "engine/cpu/indexing/picks.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/limits.h"
#include "engine/cpu/movement/movement.h"
#include "formats/strided_copy.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"

namespace ge::cpu {
namespace {

// The tables of a block then take 8 KiB of the L1 cache.
constexpr int64_t kMaxPicksPerBlock = 256;

}  // namespace

Picks::Picks(const ir::Op& op, const ir::Operands& operands, Isa isa)
    : routines_(&IndexingRoutinesFor(isa)),
      index_size_(ElementSize(operands[1].dtype)),
      index_count_(Product(StoredDims(operands[1]))),
      cell_bytes_(ElementSize(operands[0].dtype)) {
  const std::vector<Loop> loops = Describe(op, operands);
  if (std::ranges::count(loops, 0, &Loop::extent) > 0) return;
  Simplify(loops);
  CutIntoBlocks();
}

// Sets the indexed axes, and returns loops over single elements.
std::vector<Picks::Loop> Picks::Describe(const ir::Op& op,
                                         const ir::Operands& operands) {
  const Extents x = StoredDims(operands[0]);
  const Extents indices = StoredDims(operands[1]);
  Extents strides = RowMajorStrides(x);
  for (int64_t& stride : strides) stride *= cell_bytes_;
  const auto index_along = [&](int64_t axis) {
    axes_.push_back({x[axis], strides[axis]});
  };

  const auto* scatter = op.As<ir::ScatterElements>();
  if (const auto* gather = op.As<ir::GatherElements>(); gather || scatter) {
    const int64_t axis =
        FromStart(gather ? gather->axis : scatter->axis, std::ssize(x));
    index_along(axis);
    strides[axis] = 0;
    const Extents dims = gather ? indices : StoredDims(operands[2]);
    const Extents index_strides = BroadcastStrides(indices, dims.size());
    std::vector<Loop> loops;
    for (size_t i = 0; i < dims.size(); ++i) {
      loops.push_back({dims[i], strides[i], index_strides[i] * index_size_});
    }
    return loops;
  }

  // The other ops see x as [outer, indexed axes..., inner].
  const auto* gather = op.As<ir::Gather>();
  const auto* batched = op.As<ir::GatherND>();
  const int64_t first = gather    ? FromStart(gather->axis, std::ssize(x))
                        : batched ? batched->batch_dims
                                  : 0;
  const int64_t depth = gather ? 1 : indices.back();
  for (int64_t i = 0; i < depth; ++i) index_along(first + i);
  if (!gather) first_axis_ = first;
  const int64_t rows = gather ? index_count_
                              : Product(std::span(indices).subspan(
                                    first, indices.size() - 1 - first));
  const int64_t row_size = depth * index_size_;
  return {{Product(std::span(x).first(first)),
           Product(std::span(x).subspan(first)) * cell_bytes_,
           gather ? 0 : rows * row_size},
          {rows, 0, row_size},
          {Product(std::span(x).subspan(first + depth)), cell_bytes_, 0}};
}

// Merges loops that continue each other, and makes a cell of the last one if it
// passes over adjacent elements with the same indices.
void Picks::Simplify(const std::vector<Loop>& loops) {
  for (Loop loop : loops) {
    if (loop.extent == 1) continue;
    if (!loops_.empty() &&
        loops_.back().x_stride == loop.extent * loop.x_stride &&
        loops_.back().index_stride == loop.extent * loop.index_stride) {
      loop.extent *= loops_.back().extent;
      loops_.pop_back();
    }
    loops_.push_back(loop);
  }
  if (!loops_.empty() && loops_.back().index_stride == 0 &&
      loops_.back().x_stride == cell_bytes_) {
    cell_bytes_ *= loops_.back().extent;
    loops_.pop_back();
  }
  if (loops_.empty()) loops_.push_back({1, 0, 0});
}

// A block takes the last loops whole, and some steps of the one before them.
void Picks::CutIntoBlocks() {
  const int64_t limit = std::clamp<int64_t>(kMovedBytesPerTask / cell_bytes_, 1,
                                            kMaxPicksPerBlock);
  x_offsets_ = index_offsets_ = {0};
  for (;; loops_.pop_back()) {
    Loop& loop = loops_.back();
    const int64_t inner = std::ssize(x_offsets_);
    const int64_t steps = std::min(loop.extent, limit / inner);
    for (int64_t i = inner; i < steps * inner; ++i) {
      x_offsets_.push_back(x_offsets_[i - inner] + loop.x_stride);
      index_offsets_.push_back(index_offsets_[i - inner] + loop.index_stride);
    }
    if (steps == loop.extent && loops_.size() > 1) continue;
    picks_per_line_ = loop.extent * inner;
    loop = {CeilDiv(loop.extent, steps), steps * loop.x_stride,
            steps * loop.index_stride};
    break;
  }
  block_count_ = 1;
  for (const Loop& loop : loops_) block_count_ *= loop.extent;
  blocks_per_group_ =
      block_count_ / (loops_[0].x_stride != 0 ? loops_[0].extent : 1);

  bool is_vector = axes_.size() == 1;
  for (int64_t i = 0; i < std::ssize(index_offsets_); ++i) {
    is_vector &= index_offsets_[i] == i * index_size_;
  }
  if (is_vector) index_offsets_.clear();
}

bool Picks::Locate(const uint8_t* indices, int64_t count,
                   int64_t* offsets) const {
  const IndexingRoutines::Locate locate = index_size_ == sizeof(int32_t)
                                              ? routines_->locate_int32
                                              : routines_->locate_int64;
  if (index_offsets_.empty()) {
    return locate(indices, count, axes_[0], x_offsets_.data(), offsets);
  }
  std::copy_n(x_offsets_.data(), count, offsets);
  alignas(64) std::array<uint8_t, kMaxPicksPerBlock * sizeof(int64_t)> column;
  for (const IndexedAxis& axis : axes_) {
    routines_->take({index_offsets_.data(), count, index_size_}, indices,
                    column.data());
    if (!locate(column.data(), count, axis, offsets, offsets)) return false;
    indices += index_size_;
  }
  return true;
}

bool Picks::Visit(const uint8_t* indices, Range blocks,
                  absl::FunctionRef<void(const Block&)> visit) const {
  alignas(64) std::array<int64_t, kMaxPicksPerBlock> offsets;
  std::array<int64_t, kMaxRank> position;
  Block block = {.cells = {.offsets = offsets.data(), .size = cell_bytes_}};
  int64_t index_offset = 0;
  const auto move = [&](size_t i, int64_t steps) {
    position[i] += steps;
    block.base += steps * loops_[i].x_stride;
    index_offset += steps * loops_[i].index_stride;
  };
  for (int64_t i = std::ssize(loops_), rest = blocks.begin; i-- > 0;) {
    position[i] = 0;
    if (rest == 0) continue;
    move(i, rest % loops_[i].extent);
    rest /= loops_[i].extent;
  }
  const int64_t full = std::ssize(x_offsets_);
  const int64_t& along_line = position[loops_.size() - 1];
  block.first = (blocks.begin / loops_.back().extent * picks_per_line_) +
                along_line * full;

  // Blocks that have the same indices have the same offsets.
  int64_t located_at = 0;
  int64_t located_count = 0;
  for (int64_t left = blocks.size(); left > 0; --left) {
    const int64_t count = std::min(full, picks_per_line_ - along_line * full);
    if (index_offset != located_at || count > located_count) {
      if (!Locate(indices + index_offset, count, offsets.data())) return false;
      located_at = index_offset;
      located_count = count;
    }
    block.cells.count = count;
    visit(block);
    block.first += count;
    for (size_t i = loops_.size(); i-- > 0;) {
      const bool wraps = position[i] + 1 == loops_[i].extent;
      move(i, wraps ? -position[i] : 1);
      if (!wraps) break;
    }
  }
  return true;
}

absl::Status Picks::FirstFault(const uint8_t* indices) const {
  for (int64_t i = 0; i < index_count_; ++i) {
    const int64_t index = index_size_ == sizeof(int32_t)
                              ? reinterpret_cast<const int32_t*>(indices)[i]
                              : reinterpret_cast<const int64_t*>(indices)[i];
    const int64_t axis = i % std::ssize(axes_);
    const int64_t extent = axes_[axis].extent;
    if (index >= -extent && index < extent) continue;
    return InvalidArgument(
        "index ", index, " is out of range for ",
        first_axis_ ? StrCat("axis ", *first_axis_ + axis, " of ") : "",
        "extent ", extent);
  }
  return InvalidArgument("the indices changed during the run");
}

}  // namespace ge::cpu
