// Products with weights that stay narrow in memory. An input that may be
// quantised meets them as integers. Otherwise they are widened to float32: in
// registers for a few rows, and a strip at a time for many.
#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <utility>

#include "base/floating_point.h"
#include "engine/cpu/block_quantized/matrix.h"
#include "engine/cpu/gemm/epilogue.h"
#include "engine/cpu/gemm/panels.h"

namespace ge::cpu {
namespace {

// A product of one tile of rows waits for memory, and prefetches each stream
// this far.
constexpr int64_t kStreamAheadBytes = 1024;
// A task of such a product streams about this much, so that taking it from the
// pool costs little.
constexpr int64_t kStreamTaskBytes = 128 << 10;
// So many rows share one widening of the weights, which then costs about 3%.
constexpr int64_t kMaxExpandedRows = 264;

struct NarrowMatMul {
  NarrowMatrix matrix;
  const FloatLoops& floats;
  const IntegerLoops* integers;  // Null unless the input is quantised.
  const Microkernel& microkernel;
  Blocking blocking;
  int threads;
  Epilogue epilogue;
  Source a;

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

// A grid of tasks over the result. Each has whole tiles and whole panels.
class BoundNarrowMatMul {
 public:
  BoundNarrowMatMul(const NarrowMatMul& kernel, int64_t rows)
      : kernel_(kernel), matrix_(kernel.matrix), rows_(rows) {
    int64_t most_rows = kMaxExpandedRows;
    if (kernel.integers) {
      tile_rows_ = kernel.integers->tile_rows;
      most_rows = kernel.blocking.block_of_a() * kFloatBytes / row_bytes();
    } else if (expands()) {
      tile_rows_ = kernel.microkernel.tile_rows;
      task_panels_ = std::max<int64_t>(
          kernel.microkernel.panel_width / matrix_.width(), 1);
    }
    row_blocks_ =
        CeilDiv(tiles(), std::max<int64_t>(most_rows / tile_rows_, 8));
    if (tiles() == 1 && !expands()) {
      task_panels_ = std::clamp<int64_t>(
          matrix_.panels() / (kAmpleTasks * kernel.threads), 1,
          CeilDiv(kStreamTaskBytes, matrix_.panel_bytes()));
    }
    strips_ = CeilDiv(matrix_.panels(), task_panels_);
    if (SplitsIntoSlabs(rows, kernel.threads) || strips_ < kernel.threads) {
      row_blocks_ = std::min(RoundUp(row_blocks_, kernel.threads), tiles());
    }
  }

  int64_t scratch_bytes() const {
    if (kernel_.integers) return rows_ * row_bytes();
    return kFloatBytes * (expands() ? kernel_.threads * strip_floats()
                                    : rows_ * matrix_.padded_depth());
  }

  absl::Status operator()(const Frame& frame) const {
    const float* a = PrepareInput(frame);
    // A word of weights takes about as long as an operation, if only to fetch.
    const int64_t work = matrix_.panels() * matrix_.panel_bytes() / 4 * tiles();
    ForTasks(
        frame.pool, row_blocks_ * strips_, work,
        [&](int64_t task, int worker) { RunTask(frame, a, task, worker); });
    return absl::OkStatus();
  }

 private:
  bool expands() const {
    return !kernel_.integers && rows_ > 2 * kMaxNarrowRows;
  }
  int64_t tiles() const { return CeilDiv(rows_, tile_rows_); }
  // For a row of the input, once it is quantised.
  int64_t row_bytes() const {
    return matrix_.padded_depth() / kGroupLength *
           kernel_.integers->group_bytes;
  }
  int64_t strip_width() const { return task_panels_ * matrix_.width(); }
  int64_t strip_floats() const { return kMaxFloatSumDepth * strip_width(); }

  // Quantises or pads the input, where the loops need that.
  const float* PrepareInput(const Frame& frame) const {
    const float* a = kernel_.a.floats(frame);
    const int64_t depth = matrix_.depth();
    if (kernel_.integers) {
      ForTasks(frame.pool, tiles(), rows_ * depth, [&](int64_t tile, int) {
        const int64_t row = tile * tile_rows_;
        kernel_.integers->quantize(a + row * depth,
                                   std::min(tile_rows_, rows_ - row), depth,
                                   frame.scratch + row * row_bytes());
      });
    }
    if (kernel_.integers || expands() || depth == matrix_.padded_depth()) {
      return a;
    }
    auto* const padded = reinterpret_cast<float*>(frame.scratch);
    std::fill_n(padded, rows_ * matrix_.padded_depth(), 0.0F);
    for (int64_t row = 0; row < rows_; ++row) {
      std::copy_n(a + row * depth, depth,
                  padded + row * matrix_.padded_depth());
    }
    return padded;
  }

  void RunTask(const Frame& frame, const float* a, int64_t task,
               int worker) const {
    const FlushSubnormals flush;
    const Range part = PartOf(tiles(), row_blocks_, task / strips_);
    const Range rows = {part.begin * tile_rows_,
                        std::min(part.end * tile_rows_, rows_)};
    const int64_t first = task % strips_ * strip_width();
    const Range columns = {first,
                           std::min(first + strip_width(), matrix_.columns())};
    if (expands()) {
      MultiplyExpanded(
          frame, a, rows, columns,
          reinterpret_cast<float*>(frame.scratch) + worker * strip_floats());
    } else {
      for (int64_t at = first; at < columns.end; at += matrix_.width()) {
        MultiplyPanel(frame, a, rows, at);
      }
    }
    kernel_.epilogue.Activate(
        frame.result<float>() + rows.begin * matrix_.columns() + first,
        columns.size(), rows.size(), matrix_.columns());
  }

  void MultiplyPanel(const Frame& frame, const float* a, Range rows,
                     int64_t column) const {
    const NarrowPanel panel = matrix_.Panel(column / matrix_.width());
    const int64_t stride = matrix_.columns();
    const int64_t first = rows.begin * stride + column;
    NarrowTile tile = {
        .columns = std::min(matrix_.width(), stride - column),
        .c = frame.result<float>() + first,
        .c_stride = stride,
        .finish = kernel_.epilogue.FinishAt(frame, column, first)};
    for (int64_t row = rows.begin;; row += tile_rows_) {
      const bool is_last = row + tile_rows_ >= rows.end;
      tile.rows = std::min(tile_rows_, rows.end - row);
      // The last tile fetches the next panel.
      tile.ahead = row == rows.begin ? kStreamAheadBytes
                   : is_last         ? matrix_.panel_stride()
                                     : 0;
      if (kernel_.integers) {
        kernel_.integers->multiply(panel, frame.scratch + row * row_bytes(),
                                   tile);
      } else {
        kernel_.floats.multiply(panel, a + row * panel.depth, tile);
      }
      if (is_last) return;
      tile.c += tile_rows_ * stride;
      if (tile.finish.addend) tile.finish.addend += tile_rows_ * stride;
    }
  }

  void MultiplyExpanded(const Frame& frame, const float* a, Range rows,
                        Range columns, float* strip) const {
    const int64_t depth = matrix_.depth();
    const int64_t first = rows.begin * matrix_.columns() + columns.begin;
    const Finish finish =
        kernel_.epilogue.FinishAt(frame, columns.begin, first);
    float* const c = frame.result<float>() + first;
    for (int64_t k = 0; k < depth; k += kMaxFloatSumDepth) {
      const int64_t end = std::min(k + kMaxFloatSumDepth, depth);
      for (int64_t at = 0; at < columns.size(); at += matrix_.width()) {
        kernel_.floats.expand(
            matrix_.Panel((columns.begin + at) / matrix_.width()), k,
            RoundUp(end, kGroupLength), strip + at, strip_width());
      }
      Finish pass = end == depth ? finish : Finish();
      pass.bias = k == 0 ? finish.bias : nullptr;
      pass.addend = k == 0 ? finish.addend : c;
      const std::array<GemmSegment, 1> segment = {{{k, 0, end - k}}};
      kernel_.microkernel.multiply(
          {.rows = rows.size(),
           .columns = columns.size(),
           .segments = segment,
           .a = a + rows.begin * depth,
           .a_stride = depth,
           .b = strip,
           .b_stride = strip_width(),
           .c = c,
           .c_row_stride = matrix_.columns(),
           .c_vector_stride = kernel_.microkernel.lanes,
           .finish = pass});
    }
  }

  const NarrowMatMul& kernel_;
  const NarrowMatrix& matrix_;
  int64_t rows_;
  int64_t tile_rows_ = kMaxNarrowRows;
  int64_t row_blocks_ = 1;
  int64_t task_panels_ = 1;
  int64_t strips_ = 1;
};

absl::StatusOr<Launch> NarrowMatMul::Bind(const ir::Operands& operands,
                                          const ir::Types& results) const {
  const BoundNarrowMatMul bound(
      *this, Product(StoredDims(results[0])) / matrix.columns());
  return epilogue.Complete(
      {.run = bound, .scratch_bytes = bound.scratch_bytes()}, operands,
      results);
}

absl::Status CheckNarrowMatMul(bool quantizes, const ir::Node& node,
                               const KernelContext& /*context*/) {
  const ir::Node& anchor = AnchorOf(node);
  const auto& op = *anchor.As<ir::BlockQuantizedMatMul>();
  GE_RETURN_IF_ERROR(
      Needs(op.quantize_input == quantizes,
            quantizes ? "quantize_input" : "an input that stays float"));
  return NarrowMatrix::Check(anchor, op.matrix);
}

absl::StatusOr<Binder> CreateNarrowMatMul(const ir::Node& node,
                                          KernelContext& context) {
  const ir::Node& anchor = AnchorOf(node);
  const auto& op = *anchor.As<ir::BlockQuantizedMatMul>();
  GE_ASSIGN_OR_RETURN(const NarrowMatrix matrix,
                      NarrowMatrix::Create(anchor, op.matrix, context));
  auto kernel = std::make_shared<NarrowMatMul>(NarrowMatMul{
      matrix, FloatLoopsFor(context.isa(), matrix.digit()),
      op.quantize_input ? &IntegerLoopsFor(context.processor(), matrix.digit())
                        : nullptr,
      MicrokernelFor(context, Arithmetic::kFloat32),
      Blocking(context.processor()), context.pool.threads()});
  GE_ASSIGN_OR_RETURN(kernel->epilogue,
                      Epilogue::Create(node, anchor, context));
  GE_ASSIGN_OR_RETURN(kernel->a, Source::Of(*anchor.operand(0), node));
  return std::bind_front(&NarrowMatMul::Bind, std::move(kernel));
}

}  // namespace

void AddBlockQuantizedMatMulKernels(KernelRegistry& registry) {
  for (const bool quantizes : {false, true}) {
    registry.Add({.key = Float32Key("BlockQuantizedMatMul", FORMAT_ND,
                                    quantizes ? "int8" : "widened"),
                  .check = std::bind_front(CheckNarrowMatMul, quantizes),
                  .create = CreateNarrowMatMul,
                  .packs_weights = true,
                  .weight_operands = NarrowMatrix::kOperands});
  }
}

}  // namespace ge::cpu
