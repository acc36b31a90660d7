#include "engine/cpu/gemm/product.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <utility>
#include <vector>

namespace ge::cpu {
namespace {

// A block of A has at least this many tiles, over which a load of the panel
// from the L2 cache is spread.
constexpr int64_t kMinBlockTiles = 8;
// Its results stay in the cache for their activation: it has at most this many
// rows if a panel meets them all, and otherwise this many results in a panel.
constexpr int64_t kMaxBlockRows = 260;
constexpr int64_t kMaxBlockResults = 64 * kMaxBlockRows;
// This bounds the scratch memory that a thread packs rows into.
constexpr int64_t kMaxPackedFloats = 1 << 20;

}  // namespace

Extents MatrixIndices(const Extents& own, const Extents& batch) {
  const Extents strides = BroadcastStrides(own, batch.size());
  Extents indices(Product(batch));
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    int64_t rest = i;
    for (size_t axis = batch.size(); axis-- > 0; rest /= batch[axis]) {
      indices[i] += rest % batch[axis] * strides[axis];
    }
  }
  return indices;
}

ProductSchedule::ProductSchedule(ProductShape shape,
                                 const Microkernel& microkernel,
                                 const Blocking& blocking, int threads,
                                 std::optional<Pairing> pairing)
    : shape_(std::move(shape)),
      pairing_(pairing),
      threads_(threads),
      microkernel_(pairing ? &pairing->microkernel() : &microkernel),
      tile_rows_(microkernel_->tile_rows),
      lanes_(microkernel.lanes),
      panel_width_(microkernel.panel_width),
      panels_(CeilDiv(shape_.columns, panel_width_)),
      // The larger operand is the one to read only once, unless that would
      // pack each row again for each panel.
      panels_outermost_(shape_.columns > shape_.rows && !packs_rows()) {
  // From memory, A comes in more streams than the processor follows by itself.
  prefetches_a_ =
      !pairing && shape_.segments.size() > 1 &&
      shape_.batches * shape_.rows * (shape_.panel_rows + shape_.columns) >
          blocking.cached_floats();
  SplitDepth(blocking);
  SplitRows(blocking, threads);
  if (shape_.batches * shape_.rows == 1 && microkernel_->multiply_row) {
    // Each thread gets equally many.
    row_groups_ =
        shape_.columns / (kRowPanels * panel_width_) / threads * threads;
  }
}

void ProductSchedule::SplitDepth(const Blocking& blocking) {
  const int64_t depth = std::max<int64_t>(shape_.panel_rows, 1);
  // Sums of bytes have nowhere to wait between passes.
  const int64_t count =
      !shape_.word_offsets.empty()
          ? 1
          : CeilDiv(depth * panel_width_, blocking.pass_of_b());
  const int64_t pass_rows =
      RoundUp(CeilDiv(depth, count), pairing_ ? pairing_->bundle() : lanes_);
  passes_.resize(CeilDiv(depth, pass_rows));
  const std::vector<GemmSegment> packed_row = {{.length = depth}};
  for (GemmSegment rest : pairing_ ? packed_row : shape_.segments) {
    while (rest.length > 0) {
      const int64_t pass = rest.b_row / pass_rows;
      const int64_t length =
          std::min(rest.length, (pass + 1) * pass_rows - rest.b_row);
      passes_[pass].push_back({rest.a_offset, rest.b_row, length});
      rest = {rest.a_offset + length, rest.b_row + length,
              rest.length - length};
    }
  }
}

int64_t ProductSchedule::BlockRows(const Blocking& blocking) const {
  if (panels_outermost_) return kMaxBlockRows / tile_rows_ * tile_rows_;
  // Paired weights that overflow the cache are read again for each block, so
  // blocks are then as tall as scratch memory allows.
  const bool rereads =
      pairing_ && shape_.panel_rows * shape_.columns > blocking.l2_floats();
  const int64_t floats = rereads ? kMaxPackedFloats : blocking.block_of_a();
  return std::clamp(floats / std::max<int64_t>(shape_.panel_rows, 1),
                    kMinBlockTiles * tile_rows_,
                    kMaxBlockResults / panel_width_ / tile_rows_ * tile_rows_);
}

void ProductSchedule::SplitRows(const Blocking& blocking, int threads) {
  row_blocks_ = CeilDiv(shape_.rows, BlockRows(blocking));
  if (SplitsIntoSlabs(shape_.batches * shape_.rows, threads)) {
    const int64_t step = threads / std::gcd<int64_t>(threads, shape_.batches);
    if (RoundUp(row_blocks_, step) * tile_rows_ <= shape_.rows) {
      row_blocks_ = RoundUp(row_blocks_, step);
      slabs_ = step;
    }
  }
  while (task_count() % threads != 0 && task_count() < kAmpleTasks * threads &&
         shape_.rows >= (row_blocks_ + 1) * 2 * tile_rows_) {
    ++row_blocks_;
  }
}

ProductSchedule::Task ProductSchedule::TaskAt(int64_t index) const {
  if (index < row_groups_) return {0, {0, 1}, index * kRowPanels, kRowPanels};
  index += row_groups_ * (kRowPanels - 1);
  // Slabs are equal, and within one the cuts fall between whole tiles.
  const int64_t blocks = row_blocks_ / slabs_;
  const int64_t slab = index / (blocks * panels_);
  index -= slab * blocks * panels_;
  const Range rows = PartOf(shape_.rows, slabs_, slab % slabs_);
  const Range tiles =
      PartOf(CeilDiv(rows.size(), tile_rows_), blocks,
             panels_outermost_ ? index % blocks : index / panels_);
  return {.batch = slab / slabs_,
          .rows = {rows.begin + tiles.begin * tile_rows_,
                   std::min(rows.begin + tiles.end * tile_rows_, rows.end)},
          .panel = panels_outermost_ ? index / blocks : index % panels_};
}

int64_t ProductSchedule::DistanceToNextRows(const Task& task, int64_t index,
                                            Locator locate) const {
  const int64_t next_index =
      index + (panels_outermost_ ? row_blocks_ / slabs_ : 1) * panels_;
  if (!prefetches_a_ || task.panel != 0 || next_index >= task_count()) return 0;
  const auto start = [&](const Task& of) {
    return locate(of.batch).a + (shape_.a_offsets.empty()
                                     ? of.rows.begin * shape_.a_stride
                                     : shape_.a_offsets[of.rows.begin]);
  };
  return start(TaskAt(next_index)) - start(task);
}

std::span<const float> ProductSchedule::WeightsOf(const float* panel,
                                                  size_t pass) const {
  const std::vector<GemmSegment>& segments = passes_[pass];
  if (segments.empty()) return {};
  return {
      panel + segments.front().b_row * panel_width_,
      panel + (segments.back().b_row + segments.back().length) * panel_width_};
}

GemmPanel ProductSchedule::PanelOfRows(const float* a, Range rows) const {
  const bool indirect = !shape_.a_offsets.empty();
  return {.rows = rows.size(),
          .a = a + (indirect ? 0 : rows.begin * shape_.a_stride),
          .a_offsets = indirect ? &shape_.a_offsets[rows.begin] : nullptr,
          .a_stride = shape_.a_stride};
}

// A thread's scratch memory has the number of a block, and then that block's
// packed rows.
int64_t ProductSchedule::worker_floats() const {
  if (!packs_rows()) return 0;
  const int64_t tiles = CeilDiv(CeilDiv(shape_.rows, slabs_), tile_rows_);
  return kMaxLanes + CeilDiv(tiles, row_blocks_ / slabs_) * tile_rows_ *
                         (pairing_ ? pairing_->row_size()
                                   : GatheredWords(shape_.panel_rows));
}

// Makes `panel` read packed rows. A thread's next task mostly has the same.
void ProductSchedule::PackRows(const Task& task, GemmPanel& panel,
                               float* scratch) const {
  int64_t& held = *reinterpret_cast<int64_t*>(scratch);
  const int64_t wanted = task.batch * shape_.rows + task.rows.begin;
  const bool is_new = std::exchange(held, wanted) != wanted;
  float* const rows = scratch + kMaxLanes;
  if (!pairing_) {
    if (is_new) microkernel_->gather_a(panel, rows);
    return ReadGathered(panel, rows);
  }
  if (is_new) {
    panel.segments = shape_.segments;
    pairing_->PackRows(panel, rows);
  }
  pairing_->Redirect(panel, task.panel, rows);
}

void ProductSchedule::ReadGathered(GemmPanel& panel, const float* rows) const {
  panel.a = rows;
  panel.a_offsets = nullptr;
  panel.a_stride = GatheredWords(shape_.panel_rows);
}

void ProductSchedule::RunTask(int64_t index, const Frame& frame,
                              const Epilogue& epilogue,
                              const std::optional<IntegerTerms>& terms,
                              Locator locate, float* scratch) const {
  const int64_t panel_size = shape_.panel_rows * panel_width_;
  const Task task = TaskAt(index);
  const ProductOperands where = locate(task.batch);
  const int64_t column = task.panel * panel_width_;
  const int64_t c_offset = where.c_offset +
                           task.rows.begin * shape_.c_row_stride +
                           column / lanes_ * shape_.c_vector_stride;
  GemmPanel panel = PanelOfRows(where.a, task.rows);
  panel.columns = std::min(task.panels * panel_width_, shape_.columns - column);
  panel.a_ahead = DistanceToNextRows(task, index, locate);
  panel.b = where.b + task.panel * panel_size;
  panel.b_stride = panel_width_;
  panel.c = frame.result<float>() + c_offset;
  panel.c_row_stride = shape_.c_row_stride;
  panel.c_vector_stride = shape_.c_vector_stride;

  const Task next = TaskAt(std::min(index + 1, task_count() - 1));
  const float* next_panel = locate(next.batch).b + next.panel * panel_size;
  // The weights of the next step usually follow those of this one in memory.
  if (shape_.batches == 1 && (index + 1) % (task_count() / slabs_) == 0) {
    next_panel = panel.b + panel_size;
  }
  const Finish finish =
      epilogue.FinishAt(frame, where.first_column + column, c_offset);
  std::optional<BytePanel> bytes;
  if (terms) {
    panel.bytes = &bytes.emplace(
        BytePanel{shape_.word_offsets,
                  terms->From(task.batch * shape_.rows + task.rows.begin,
                              where.first_term + column, lanes_),
                  epilogue.RequantizationAt(frame, where.first_column + column,
                                            c_offset)});
  }
  if (packs_rows()) PackRows(task, panel, scratch);
  for (size_t pass = 0; pass < passes_.size(); ++pass) {
    const bool last = pass + 1 == passes_.size();
    panel.segments = passes_[pass];
    panel.finish = last ? finish : Finish();
    panel.finish.bias = pass == 0 ? finish.bias : nullptr;
    panel.finish.addend = pass == 0 ? finish.addend : panel.c;
    panel.upcoming =
        last ? WeightsOf(next_panel, 0) : WeightsOf(panel.b, pass + 1);
    if (task.panels > 1) {
      microkernel_->multiply_row(panel, panel_size);
    } else {
      microkernel_->multiply(panel);
    }
  }

  if (shape_.c_vector_stride == lanes_) {
    epilogue.Activate(panel.c, panel.columns, panel.rows, shape_.c_row_stride);
  } else if (shape_.c_row_stride == lanes_) {
    epilogue.Activate(panel.c, panel.rows * lanes_, panel.columns / lanes_,
                      shape_.c_vector_stride);
  } else {
    for (int64_t v = 0; v < panel.columns / lanes_; ++v) {
      epilogue.Activate(panel.c + v * shape_.c_vector_stride, lanes_,
                        panel.rows, shape_.c_row_stride);
    }
  }
}

void ProductSchedule::Run(const Frame& frame, const Epilogue& epilogue,
                          const std::optional<IntegerTerms>& terms,
                          Locator locate, uint8_t* scratch) const {
  const int64_t stride = worker_floats();
  float* const floats = reinterpret_cast<float*>(scratch);
  for (int worker = 0; packs_rows() && worker < threads_; ++worker) {
    *reinterpret_cast<int64_t*>(floats + worker * stride) = -1;
  }
  const int64_t work = shape_.batches * shape_.rows * shape_.columns *
                       CeilDiv(shape_.panel_rows, lanes_);
  ForTasks(frame.pool, task_count(), work, [&](int64_t index, int worker) {
    RunTask(index, frame, epilogue, terms, locate, floats + worker * stride);
  });
}

void ProductSchedule::SumRows(ThreadPool& pool, Locator locate, int32_t* sums,
                              uint8_t* scratch) const {
  std::array<float, kMaxLanes> ones;
  ones.fill(std::bit_cast<float>(0x01010101));
  const int64_t work = shape_.batches * shape_.rows * shape_.panel_rows;
  ForTasks(
      pool, shape_.batches * row_blocks_, work, [&](int64_t index, int worker) {
        const int64_t batch = index / row_blocks_;
        const Range rows =
            PartOf(shape_.rows, row_blocks_, index % row_blocks_);
        const BytePanel bytes = {
            .word_offsets = shape_.word_offsets,
            .requantization = {.result = reinterpret_cast<uint8_t*>(
                                   sums + batch * shape_.rows + rows.begin)}};
        GemmPanel panel = PanelOfRows(locate(batch).a, rows);
        panel.columns = panel.c_row_stride = 1;
        panel.b = ones.data();
        panel.bytes = &bytes;
        if (microkernel_->gather_a != nullptr) {
          float* const gathered =
              reinterpret_cast<float*>(scratch) + worker * worker_floats();
          microkernel_->gather_a(panel, gathered);
          ReadGathered(panel, gathered);
        }
        microkernel_->multiply(panel);
      });
}

}  // namespace ge::cpu
