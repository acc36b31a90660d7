#include "engine/cpu/products/strided_product.h"

#include <algorithm>
#include <utility>

#include "base/floating_point.h"
#include "base/memory.h"

namespace ge::cpu {
namespace {

// Tasks have a multiple of this many rows, which both kinds of loop divide.
constexpr int64_t kRowGrain = 2 * kStridedTileRows;

// So many rows of a wide B are read at a time, each from left to right. The
// processor's prefetcher follows that many streams.
constexpr int64_t kStreams = 8;

int64_t AlignedBytes(const Converter& copy) {
  return RoundUp(copy.target_bytes(), kAlignment);
}

}  // namespace

const ProductLoops* FindProductLoops(DataType dtype, Isa isa) {
  switch (dtype) {
    case DT_FLOAT:
      return &ProductLoopsFor(isa, LoopType::kFloat32);
    case DT_DOUBLE:
      return &ProductLoopsFor(isa, LoopType::kFloat64);
    case DT_INT32:
    case DT_UINT32:
      return &ProductLoopsFor(isa, LoopType::kInt32);
    case DT_INT64:
    case DT_UINT64:
      return &ProductLoopsFor(isa, LoopType::kInt64);
    default:
      return nullptr;
  }
}

Extents EvenlySpacedRows(int64_t stride, int64_t depth) {
  Extents rows(depth);
  for (int64_t i = 0; i < depth; ++i) rows[i] = i * stride;
  return rows;
}

StridedProduct::StridedProduct(MatMulShape shape, DataType dtype, Isa isa)
    : shape_(std::move(shape)),
      dtype_(dtype),
      isa_(isa),
      loops_(FindProductLoops(dtype, isa)) {
  strides_.c = {.batch_stride = shape_.rows() * shape_.columns(),
                .row_stride = shape_.columns()};
}

absl::StatusOr<StridedProduct> StridedProduct::Plan(MatMulShape shape,
                                                    DataType dtype, Isa isa,
                                                    const Blocking& blocking,
                                                    int threads) {
  StridedProduct plan(std::move(shape), dtype, isa);
  const MatMulShape& of = plan.shape_;
  // A column of results is also a row, which fills the lanes of a tile.
  if (of.columns() == 1 && (!of.a.has_contiguous_lines || of.depth <= 1)) {
    plan.Transpose();
  }
  plan.task_depth_ = RoundUp(
      CeilDiv(std::max<int64_t>(of.depth, 1), of.DepthParts()), kMaxLanes);
  plan.parts_ = std::max<int64_t>(CeilDiv(of.depth, plan.task_depth_), 1);
  plan.takes_dots_ = plan.PrefersDots();
  GE_RETURN_IF_ERROR(plan.takes_dots_ ? plan.PlanDots()
                                      : plan.PlanTiles(blocking, threads));
  GE_ASSIGN_OR_RETURN(
      const int64_t part_bytes,
      CountBytes(dtype,
                 Extents{plan.parts_ > 1 ? plan.parts_ : 0, of.results()}));
  plan.scratch_bytes_ =
      AlignedBytes(plan.copy_a_) + AlignedBytes(plan.copy_b_) + part_bytes;
  return plan;
}

void StridedProduct::Transpose() {
  is_transposed_ = !is_transposed_;
  std::swap(shape_.a, shape_.b);
  for (MatMulShape::BatchAxis& axis : shape_.batch_axes) {
    std::swap(axis.a_stride, axis.b_stride);
  }
  std::swap(strides_.c.row_stride, strides_.c.column_stride);
}

// Costs count vector multiplications for one matrix. Copying an element costs
// about one, and adding up the lanes of a vector about eight. Dot products need
// more loads than tiles, and a tile of few sums waits for each addition.
bool StridedProduct::PrefersDots() const {
  const auto real = [](int64_t n) { return static_cast<double>(n); };
  const MatMulShape::Factor& a = shape_.a;
  const MatMulShape::Factor& b = shape_.b;
  const double depth = real(shape_.depth);
  const double copy_a = real(a.matrices * a.lines) / real(shape_.batches);
  const double copy_b = real(b.matrices * b.lines) / real(shape_.batches);
  const double tiles =
      depth * (std::max(real(a.lines * CeilDiv(b.lines, loops_->lanes)), 4.0) +
               (b.has_contiguous_lines && b.lines > 1 ? copy_b : 0));
  const double dots =
      real(a.lines * b.lines) *
          (1.5 * real(CeilDiv(shape_.depth, loops_->lanes)) + 8) +
      depth * ((a.has_contiguous_lines ? 0 : copy_a) +
               (b.has_contiguous_lines ? 0 : copy_b));
  return dots < tiles;
}

absl::StatusOr<Converter> StridedProduct::PlanPanels(
    const MatMulShape::Factor& factor, int64_t width) const {
  const int line_axis = factor.has_contiguous_lines ? 1 : 2;
  Extents dims = {factor.matrices, shape_.depth, shape_.depth};
  dims[line_axis] = factor.lines;
  GE_ASSIGN_OR_RETURN(const Layout from, Layout::RowMajor(dims));
  GE_ASSIGN_OR_RETURN(const Layout to,
                      Layout::Create(dims, {BlocksOf(line_axis, width),
                                            WholeAxis(3 - line_axis),
                                            WithinBlock(line_axis, width)}));
  return Converter::Plan(from, to, dtype_,
                         {.isa = isa_, .stores = Stores::kCached});
}

absl::Status StridedProduct::MakeLinesContiguous(MatMulShape::Factor& factor,
                                                 Converter& copy) const {
  if (factor.has_contiguous_lines) return absl::OkStatus();
  GE_ASSIGN_OR_RETURN(copy, PlanPanels(factor, 1));
  factor.has_contiguous_lines = true;
  return absl::OkStatus();
}

absl::Status StridedProduct::PlanDots() {
  if (shape_.columns() > shape_.rows()) Transpose();
  GE_RETURN_IF_ERROR(MakeLinesContiguous(shape_.a, copy_a_));
  GE_RETURN_IF_ERROR(MakeLinesContiguous(shape_.b, copy_b_));
  const int64_t depth = shape_.depth;
  strides_.a = {.batch_stride = shape_.rows() * depth, .row_stride = depth};
  strides_.b = {.batch_stride = shape_.columns() * depth,
                .row_stride = 1,
                .column_stride = depth};
  pass_depth_ = kPassDepth * loops_->lanes;
  task_columns_ = shape_.columns();
  SizeSmallTasks();
  return absl::OkStatus();
}

absl::Status StridedProduct::PlanTiles(const Blocking& blocking, int threads) {
  const int64_t rows = shape_.rows();
  const int64_t columns = shape_.columns();
  const int64_t depth = shape_.depth;
  const int64_t width = loops_->panel_width;
  const int64_t floats = loops_->element_size / kFloatBytes;
  const int64_t l1_elements = blocking.l1_floats() / floats;
  // A tile reads a few elements from each of many lines, and only lines that
  // lie close together stay in the cache for the next tile.
  const auto is_scattered = [&](int64_t length) {
    return length > 2 * width && depth > kStreams &&
           length * depth > l1_elements;
  };
  if (is_scattered(rows)) {
    GE_RETURN_IF_ERROR(MakeLinesContiguous(shape_.a, copy_a_));
  }
  strides_.a = {.batch_stride = rows * depth,
                .row_stride = shape_.a.has_contiguous_lines ? depth : 1,
                .column_stride = shape_.a.has_contiguous_lines ? 1 : rows};
  strides_.b = {.batch_stride = columns * depth, .row_stride = columns};
  strides_.c.column_stride = 1;
  task_columns_ = std::min(columns, RoundUp(l1_elements, width));

  if ((shape_.b.has_contiguous_lines && columns > 1 && depth > 1) ||
      (is_scattered(columns) && rows > 2 * kRowGrain)) {
    panel_width_ = std::min(width, columns);
    GE_ASSIGN_OR_RETURN(copy_b_, PlanPanels(shape_.b, panel_width_));
    strides_.b = {.batch_stride = RoundUp(columns, panel_width_) * depth,
                  .row_stride = panel_width_};
  } else if (is_scattered(columns)) {
    // The sums stay in the L1 cache while B streams past them.
    pass_depth_ = rows > kStridedTileRows ? 2 * kStreams : kStreams;
    task_columns_ = RoundUp(
        CeilDiv(columns, CeilDiv(columns * rows, 2 * l1_elements)), width);
  }
  b_rows_ =
      EvenlySpacedRows(strides_.b.row_stride, std::min(pass_depth_, depth));
  if (panel_width_ == 0 || columns <= width) {
    SizeSmallTasks();
    return absl::OkStatus();
  }

  // One pass over a block of A stays in the L2 cache for all its panels.
  const int64_t fitting =
      std::max(blocking.block_of_a() / floats / kPassDepth, kRowGrain);
  task_rows_ = RoundUp(CeilDiv(rows, CeilDiv(rows, fitting)), kRowGrain);
  constexpr int64_t kMaxTaskVectors = 1 << 21;
  const int64_t panels =
      shape_.batches * CeilDiv(rows, task_rows_) * CeilDiv(columns, width);
  const int64_t panel_vectors =
      task_rows_ * task_depth_ * (width / loops_->lanes);
  task_columns_ =
      width * std::max<int64_t>(std::min(kMaxTaskVectors / panel_vectors,
                                         panels / (kAmpleTasks * threads)),
                                1);
  return absl::OkStatus();
}

// The loops go over a task's data several times, for the edges of its matrices,
// so it is kept small enough for the cache.
void StridedProduct::SizeSmallTasks() {
  constexpr int64_t kTaskVectors = 1 << 13;
  const int64_t depth = std::min(task_depth_, shape_.depth) + 1;
  const int64_t row_vectors =
      takes_dots_ ? task_columns_ * CeilDiv(depth, loops_->lanes)
                  : depth * CeilDiv(task_columns_, loops_->lanes);
  const int64_t rows = kTaskVectors / row_vectors;
  task_rows_ = RoundUp(std::max(rows, 2 * kRowGrain), kRowGrain);
  task_matrices_ = std::max<int64_t>(rows / shape_.rows(), 1);
}

void StridedProduct::RunBlock(ProductBlock block, Range columns,
                              Range depth) const {
  const int64_t size = loops_->element_size;
  const auto* const a = static_cast<const uint8_t*>(block.a.data);
  const auto* const b = static_cast<const uint8_t*>(block.b.data);
  auto* const c = static_cast<uint8_t*>(block.c.data);
  const int64_t width = panel_width_ > 0 ? panel_width_ : columns.size();
  const int64_t b_step =
      panel_width_ > 0 ? shape_.depth : block.b.column_stride;
  int64_t k = depth.begin;
  do {  // An empty sum takes one pass, which stores zeros.
    block.depth = std::min(pass_depth_, depth.end - k);
    block.accumulates = k > depth.begin;
    block.a.data = a + k * block.a.column_stride * size;
    for (int64_t j = columns.begin; j < columns.end; j += width) {
      block.columns = std::min(width, columns.end - j);
      block.b.data = b + (j * b_step + k * block.b.row_stride) * size;
      block.c.data = c + j * block.c.column_stride * size;
      (takes_dots_ ? loops_->multiply_dots : loops_->multiply_tiles)(block);
    }
    k += pass_depth_;
  } while (k < depth.end);
}

void StridedProduct::RunTask(int64_t index, const uint8_t* a, const uint8_t* b,
                             uint8_t* c) const {
  const FlushSubnormals flush;
  const Range columns = TakeBlock(index, shape_.columns(), task_columns_);
  const Range rows = TakeBlock(index, shape_.rows(), task_rows_);
  const Range matrices = TakeBlock(index, shape_.batches, task_matrices_);
  const Range depth = {index * task_depth_,
                       std::min(shape_.depth, (index + 1) * task_depth_)};
  const int64_t size = loops_->element_size;
  c += index * shape_.results() * size;

  const MatMulShape::BatchAxis& inner = shape_.batch_axes[0];
  ProductBlock block = strides_;
  block.rows = rows.size();
  block.b_rows = b_rows_.data();
  block.a.batch_stride *= inner.a_stride;
  block.b.batch_stride *= inner.b_stride;
  for (int64_t i = matrices.begin; i < matrices.end; i += block.count) {
    block.count = std::min(inner.extent - i % inner.extent, matrices.end - i);
    int64_t a_offset = rows.begin * block.a.row_stride;
    int64_t b_offset = 0;
    int64_t rest = i;
    for (const MatMulShape::BatchAxis& axis : shape_.batch_axes) {
      a_offset += rest % axis.extent * axis.a_stride * strides_.a.batch_stride;
      b_offset += rest % axis.extent * axis.b_stride * strides_.b.batch_stride;
      rest /= axis.extent;
    }
    block.a.data = a + a_offset * size;
    block.b.data = b + b_offset * size;
    block.c.data =
        c + (i * block.c.batch_stride + rows.begin * block.c.row_stride) * size;
    RunBlock(block, columns, depth);
  }
}

// Adds the upper half of the parts to the lower half until one is left, so the
// error grows only with the logarithm of their number.
void StridedProduct::AddParts(uint8_t* parts, uint8_t* c) const {
  const int64_t count = shape_.results();
  for (int64_t left = parts_; left > 1; left -= left / 2) {
    loops_->add(parts, parts + CeilDiv(left, 2) * count * loops_->element_size,
                left / 2 * count, left == 2 ? c : parts);
  }
}

void StridedProduct::Run(const uint8_t* a, const uint8_t* b, uint8_t* c,
                         uint8_t* scratch, ThreadPool& pool) const {
  if (is_transposed_) std::swap(a, b);
  const auto copied = [&](const Converter& copy, const uint8_t* operand) {
    if (copy.target_bytes() == 0) return operand;
    copy.Run(operand, scratch, &pool);
    operand = std::exchange(scratch, scratch + AlignedBytes(copy));
    return operand;
  };
  a = copied(copy_a_, a);
  b = copied(copy_b_, b);
  const int64_t tasks = parts_ * CeilDiv(shape_.batches, task_matrices_) *
                        CeilDiv(shape_.rows(), task_rows_) *
                        CeilDiv(shape_.columns(), task_columns_);
  const int64_t work = shape_.results() * CeilDiv(shape_.depth, loops_->lanes);
  ForTasks(pool, tasks, work, [&](int64_t index, int /*worker*/) {
    RunTask(index, a, b, parts_ > 1 ? scratch : c);
  });
  AddParts(scratch, c);
}

}  // namespace ge::cpu
