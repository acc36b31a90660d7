// Any convolution in the plain layout, as a product of the filter, read in
// place, with runs of the input. Nothing is prepared while compiling, so it
// serves filters that are computed at run time, and every number type.
#include <algorithm>
#include <span>
#include <utility>

#include "base/floating_point.h"
#include "base/memory.h"
#include "engine/cpu/products/flat_window.h"
#include "engine/cpu/products/kernels.h"
#include "engine/cpu/products/strided_product.h"
#include "ir/ops/contractions.h"

namespace ge::cpu {
namespace {

class FlatConv {
 public:
  FlatConv(FlatWindow window, const Extents& input, const Extents& filter,
           int64_t groups, const ProductLoops& loops, int threads)
      : window_(std::move(window)),
        loops_(&loops),
        images_(input[0]),
        groups_(groups),
        inputs_(filter[1]),
        outputs_(filter[0] / groups),
        input_plane_(Product(std::span(input).subspan(2))),
        packs_(outputs_ > 2 * kStridedTileRows),
        panel_rows_(EvenlySpacedRows(loops.panel_width)) {
    runs_.reserve(inputs_ * window_.taps.size());
    for (int64_t channel = 0; channel < inputs_; ++channel) {
      for (const int64_t tap : window_.taps) {
        runs_.push_back(channel * window_.plane_size + tap);
      }
    }
    SizeTasks(threads);
  }

  // A panel, and the sums of a task.
  int64_t worker_bytes() const {
    return RoundUp(
        panel_bytes() + Bytes(task_groups_ * task_outputs_ * task_positions_),
        kAlignment);
  }

  absl::Status operator()(const Frame& frame) const {
    const uint8_t* const input = Pad(frame);
    const int64_t work = images_ * groups_ * outputs_ * depth() *
                         CeilDiv(window_.positions(), loops_->lanes);
    ForTasks(frame.pool, task_count(), work, [&](int64_t index, int worker) {
      const Task task = TaskAt(index);
      uint8_t* const panel = frame.scratch + worker * worker_bytes();
      Multiply(task, input, frame.operands[1], panel, panel + panel_bytes());
      StoreSums(task, panel + panel_bytes(), frame);
    });
    return absl::OkStatus();
  }

 private:
  // It has several groups only if it has all their outputs.
  struct Task {
    int64_t image;
    Range groups;
    Range outputs;
    Range positions;
  };

  int64_t Bytes(int64_t count) const { return count * loops_->element_size; }
  int64_t planes() const { return images_ * groups_ * inputs_; }
  int64_t depth() const { return std::ssize(runs_); }
  int64_t panel_bytes() const {
    return packs_ ? Bytes(kPassDepth * loops_->panel_width) : 0;
  }
  int64_t task_count() const {
    return images_ * CeilDiv(groups_, task_groups_) *
           CeilDiv(window_.positions(), task_positions_) *
           CeilDiv(outputs_, task_outputs_);
  }

  void SizeTasks(int threads) {
    // The sums of a task stay in the cache until they are stored.
    constexpr int64_t kMaxSums = 1 << 14;
    constexpr int64_t kMaxOutputs = 32 * kStridedTileRows;
    constexpr int64_t kMaxTaskVectors = 1 << 21;
    const int64_t width = loops_->panel_width;
    const int64_t panels = CeilDiv(window_.positions(), width);
    const int64_t blocks = std::max(CeilDiv(outputs_, kMaxOutputs),
                                    threads / (images_ * groups_ * panels));
    task_outputs_ = std::min(
        outputs_, RoundUp(CeilDiv(outputs_, blocks), kStridedTileRows));
    const int64_t sums = task_outputs_ * width;
    const int64_t fitting = std::max<int64_t>(
        std::min({kMaxSums / sums,
                  kMaxTaskVectors * loops_->lanes / (sums * (depth() + 1)),
                  images_ * groups_ * panels / (kAmpleTasks * threads)}),
        1);
    task_positions_ = CeilDiv(panels, CeilDiv(panels, fitting)) * width;
    if (!packs_ && task_outputs_ == outputs_) {
      task_groups_ = std::clamp<int64_t>(fitting / panels, 1, groups_);
    }
  }

  Task TaskAt(int64_t index) const {
    Task task;
    task.outputs = TakeBlock(index, outputs_, task_outputs_);
    task.positions = TakeBlock(index, window_.positions(), task_positions_);
    task.groups = TakeBlock(index, groups_, task_groups_);
    task.image = index;
    return task;
  }

  // The input in the window's layout.
  const uint8_t* Pad(const Frame& frame) const {
    if (window_.rows.empty()) return frame.operands[0];
    constexpr int64_t kTaskElements = 1 << 14;
    uint8_t* const padded =
        frame.scratch + frame.pool.threads() * worker_bytes();
    const int64_t rows = std::ssize(window_.rows);
    const int64_t task_rows = CeilDiv(kTaskElements, window_.width);
    const auto task = [&](int64_t index, int /*worker*/) {
      const Range part = TakeBlock(index, planes() * rows, task_rows);
      for (int64_t row = part.begin, count = 0; row < part.end; row += count) {
        count = std::min(rows - row % rows, part.end - row);
        loops_->pad_rows(frame.operands[0] + Bytes(row / rows * input_plane_),
                         std::span(window_.rows).subspan(row % rows, count),
                         window_.step, window_.width,
                         padded + Bytes(row * window_.width));
      }
    };
    ForTasks(frame.pool, CeilDiv(planes() * rows, task_rows),
             planes() * window_.plane_size, task);
    return padded;
  }

  void Multiply(const Task& task, const uint8_t* input, const uint8_t* filter,
                uint8_t* panel, uint8_t* sums) const {
    const FlushSubnormals flush;
    const int64_t group_size = inputs_ * window_.plane_size;
    input += Bytes((task.image * groups_ + task.groups.begin) * group_size +
                   task.positions.begin);
    filter += Bytes(FirstChannel(task) * depth());
    ProductBlock block = {
        .count = task.groups.size(),
        .rows = task.outputs.size(),
        .columns = task.positions.size(),
        .a = {.batch_stride = outputs_ * depth(), .row_stride = depth()},
        .b = {.data = input, .batch_stride = group_size},
        .c = {sums, outputs_ * task_positions_, task_positions_}};
    const int64_t passes = std::max<int64_t>(CeilDiv(depth(), kPassDepth), 1);
    for (int64_t pass = 0; pass < passes; ++pass) {
      const Range terms = PartOf(depth(), passes, pass);
      block.depth = terms.size();
      block.a.data = filter + Bytes(terms.begin);
      block.b_rows = runs_.data() + terms.begin;
      block.accumulates = pass > 0;
      packs_ ? MultiplyPanels(block, panel) : loops_->multiply_tiles(block);
    }
  }

  // With many rows, it pays to align the runs and bring them close together.
  void MultiplyPanels(const ProductBlock& block, uint8_t* panel) const {
    const int64_t width = loops_->panel_width;
    ProductBlock part = block;
    part.b.data = panel;
    part.b_rows = panel_rows_.data();
    for (int64_t j = 0; j < block.columns; j += width) {
      const int64_t columns = std::min(width, block.columns - j);
      loops_->pack_panel(static_cast<const uint8_t*>(block.b.data) + Bytes(j),
                         std::span(block.b_rows, block.depth), columns, panel);
      // A full tile is faster than most of its vectors one at a time.
      part.columns = 2 * columns > width ? width : columns;
      part.c.data = static_cast<uint8_t*>(block.c.data) + Bytes(j);
      loops_->multiply_tiles(part);
    }
  }

  // Adds the bias, and leaves out the positions between the output's rows.
  void StoreSums(const Task& task, const uint8_t* sums,
                 const Frame& frame) const {
    const Extents& starts = window_.output_rows;
    const int64_t width = window_.output_width;
    const int64_t plane = std::ssize(starts) * width;
    const auto* bias = frame.operand<uint8_t>(2);
    if (bias != nullptr) bias += Bytes(FirstChannel(task));
    uint8_t* const out =
        frame.results[0] +
        Bytes((task.image * groups_ * outputs_ + FirstChannel(task)) * plane);
    const auto [first, last] = task.positions;
    for (auto row = std::ranges::upper_bound(starts, first - width);
         row != starts.end() && *row < last; ++row) {
      const int64_t begin = std::max(*row, first);
      loops_->copy_rows(
          sums + Bytes(begin - first), task_positions_, bias,
          task.groups.size() * task.outputs.size(),
          std::min(*row + width, last) - begin,
          out + Bytes((row - starts.begin()) * width + begin - *row), plane);
    }
  }

  int64_t FirstChannel(const Task& task) const {
    return task.groups.begin * outputs_ + task.outputs.begin;
  }

  FlatWindow window_;
  const ProductLoops* loops_;
  int64_t images_;
  int64_t groups_;
  int64_t inputs_;   // In one group.
  int64_t outputs_;  // In one group.
  int64_t input_plane_;
  bool packs_;
  Extents panel_rows_;
  Extents runs_;  // Where each weight of an output finds its run in the group.
  int64_t task_groups_ = 1;
  int64_t task_outputs_ = 0;
  int64_t task_positions_ = 0;
};

struct FlatConvKernel {
  ir::Conv op;
  const ProductLoops* loops;
  int threads;

  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& /*results*/) const {
    const Extents input = StoredDims(operands[0]);
    const Extents filter = StoredDims(operands[1]);
    GE_ASSIGN_OR_RETURN(FlatWindow window, FlatWindow::Create(op.window.Resolve(
                                               std::span(input).subspan(2),
                                               std::span(filter).subspan(2))));
    GE_ASSIGN_OR_RETURN(
        const int64_t padded_bytes,
        CountBytes(operands[0].dtype,
                   Extents{input[0], input[1],
                           window.rows.empty() ? 0 : window.plane_size}));
    FlatConv conv(std::move(window), input, filter, op.groups, *loops, threads);
    const int64_t scratch = threads * conv.worker_bytes() + padded_bytes;
    return Launch{.run = std::move(conv), .scratch_bytes = scratch};
  }
};

absl::Status CheckFlatConv(const ir::Node& node, const KernelContext& context) {
  GE_RETURN_IF_ERROR(Needs(node.Is<ir::Conv>(), "no epilogue"));
  GE_RETURN_IF_ERROR(
      Needs(FindProductLoops(node.result()->type.dtype, context.isa()),
            "floats or integers of 32 or 64 bits"));
  return Needs(!SelectTunedKernel(node, FORMAT_NC1HWC0, context),
               "a convolution that no kernel for blocked images takes");
}

absl::StatusOr<Binder> CreateFlatConv(const ir::Node& node,
                                      KernelContext& context) {
  return FlatConvKernel{
      *node.As<ir::Conv>(),
      FindProductLoops(node.result()->type.dtype, context.isa()),
      context.pool.threads()};
}

}  // namespace

void AddFlatConvKernels(KernelRegistry& registry) {
  registry.Add({KeyOf("Conv", DT_UNDEFINED, FORMAT_ND, "flat"), CheckFlatConv,
                CreateFlatConv});
}

}  // namespace ge::cpu
