// Exact products of matrices of bytes. The right operand is packed once if it
// is a constant matrix, and on each run if not.
#include <algorithm>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "engine/cpu/gemm/product.h"
#include "engine/cpu/quantized/bytes_simd.h"
#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/quantized/weights.h"

namespace ge::cpu {
namespace {

// A batch of row-major matrices.
struct ByteMatrices {
  // A vector becomes one row, or else one column.
  ByteMatrices(Extents dims, bool vector_is_row) : batch(std::move(dims)) {
    if (batch.size() == 1)
      batch.insert(vector_is_row ? batch.begin() : batch.end(), 1);
    columns = batch.back();
    rows = batch[batch.size() - 2];
    batch.resize(batch.size() - 2);
  }

  Extents batch;
  int64_t rows;
  int64_t columns;
};

// Packs each matrix of `b` in panels, and sums its columns. `arrange` may be
// null.
void PackMatrices(const ByteMatrices& b, const BytePacking& first,
                  decltype(Microkernel::arrange_b) arrange, Isa isa,
                  ThreadPool& pool) {
  // Whole panels, whose rows are several cache lines long.
  constexpr int64_t kTaskColumns = 768;
  const int64_t width = RoundUp(b.columns, first.panel_width);
  const int64_t depth = CeilDiv(b.rows, int64_t{4});
  const int64_t step = std::min(
      kTaskColumns,
      RoundUp(CeilDiv(width, int64_t{pool.threads()}), first.panel_width));
  const int64_t parts = CeilDiv(b.columns, step);
  const int64_t count = Product(b.batch);
  ForTasks(
      pool, count * parts, count * depth * width / 4, [&](int64_t task, int) {
        const int64_t matrix = task / parts;
        const int64_t column = task % parts * step;
        BytePacking part = first;
        part.in += matrix * b.rows * b.columns + column;
        part.stride = b.columns;
        part.depth = b.rows;
        part.columns = std::min(step, b.columns - column);
        part.panels += (matrix * width + column) * depth;
        part.sums += matrix * width + column;
        ByteRoutinesFor(isa).pack(part);
        if (arrange == nullptr) return;
        arrange(part.panels, CeilDiv(part.columns, part.panel_width), depth);
      });
}

struct IntegerMatMulKernel {
  struct ConstantWeights {
    Extents dims;
    BytePanels panels;
    ZeroPoints zero_points;
  };
  struct VariableWeights {
    Source bytes;
    bool is_signed;
    InputZero input_zero;
    std::optional<Source> zeros;
  };

  const Microkernel* microkernel;
  Blocking blocking;
  Isa isa;
  int threads;
  Epilogue epilogue;
  Source a;
  // It has one of these two.
  std::optional<ConstantWeights> constant;
  std::optional<VariableWeights> variable;

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

struct BoundIntegerMatMul {
  const IntegerMatMulKernel& kernel;
  ByteMatrices left;
  ByteMatrices right;
  ProductSchedule schedule;
  Extents a_matrices;
  Extents b_matrices;
  int64_t rows;   // In one product.
  int64_t depth;  // In words.
  int64_t width;  // The columns of B, in whole panels.
  bool zeros_vary = false;
  // Places in scratch memory.
  int64_t padded_a = 0;
  int64_t panels = 0;
  int64_t column_sums = 0;
  int64_t column_zeros = 0;
  int64_t row_sums = 0;
  int64_t gathered_a = 0;

  // Gives A in rows of whole words, padded with what counts as zero.
  const float* WordsOfA(const Frame& frame) const {
    if (left.columns % 4 == 0) return kernel.a.floats(frame);
    const uint8_t* const in = kernel.a.bytes(frame);
    int32_t* const words = IntegersAt(frame.scratch, padded_a);
    const int64_t count = Product(left.batch) * left.rows;
    const int64_t tasks = std::min<int64_t>(count, kernel.threads);
    ForTasks(frame.pool, tasks, count * depth, [&](int64_t task, int) {
      const Range share = PartOf(count, tasks, task);
      for (int64_t row = share.begin; row < share.end; ++row) {
        std::memset(&words[(row + 1) * depth - 1],
                    kernel.microkernel->shift_of_a, sizeof(int32_t));
        std::copy_n(in + row * left.columns, left.columns,
                    reinterpret_cast<uint8_t*>(words + row * depth));
      }
    });
    return reinterpret_cast<const float*>(words);
  }

  IntegerTerms PackVariable(const Frame& frame) const {
    const auto& b = *kernel.variable;
    int32_t* const sums = IntegersAt(frame.scratch, column_sums);
    int32_t* const zeros = IntegersAt(frame.scratch, column_zeros);
    PackMatrices(right,
                 {.in = b.bytes.bytes(frame),
                  .is_signed = b.is_signed,
                  .panel_width = kernel.microkernel->panel_width,
                  .panels = IntegersAt(frame.scratch, panels),
                  .sums = sums},
                 kernel.microkernel->arrange_b, kernel.isa, frame.pool);
    const uint8_t* const given = b.zeros ? b.zeros->bytes(frame) : nullptr;
    bool is_symmetric = true;
    for (int64_t first = 0; first < Product(right.batch) * width;
         first += width) {
      for (int64_t j = 0; j < right.columns; ++j) {
        const uint8_t byte = given ? given[zeros_vary ? j : 0] : 0;
        const int32_t zero =
            b.is_signed ? static_cast<int8_t>(byte) : byte - 128;
        zeros[first + j] = zero;
        sums[first + j] =
            static_cast<int32_t>(sums[first + j] - right.rows * zero);
        is_symmetric &= zero == 0;
      }
    }
    return {b.input_zero(frame), sums, is_symmetric ? nullptr : zeros};
  }

  absl::Status operator()(const Frame& frame) const {
    const float* const a = WordsOfA(frame);
    const auto* b = reinterpret_cast<const float*>(frame.scratch + panels);
    IntegerTerms terms;
    if (kernel.constant) {
      b = kernel.constant->panels.group(0);
      terms = kernel.constant->zero_points.Terms(frame);
      terms.corrections = kernel.constant->panels.corrections();
    } else {
      terms = PackVariable(frame);
    }
    const auto locate = [&](int64_t i) {
      return ProductOperands{.a = a + a_matrices[i] * rows * depth,
                             .b = b + b_matrices[i] * width * depth,
                             .c_offset = i * rows * right.columns,
                             .first_term = b_matrices[i] * width};
    };
    if (terms.column_zeros != nullptr) {
      terms.row_sums = IntegersAt(frame.scratch, row_sums);
      schedule.SumRows(frame.pool, locate, IntegersAt(frame.scratch, row_sums),
                       frame.scratch + gathered_a);
    }
    schedule.Run(frame, kernel.epilogue, terms, locate,
                 frame.scratch + gathered_a);
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> IntegerMatMulKernel::Bind(
    const ir::Operands& operands, const ir::Types& results) const {
  const ByteMatrices left(StoredDims(a.type(operands, results)), true);
  const ByteMatrices right(
      constant ? constant->dims
               : StoredDims(variable->bytes.type(operands, results)),
      false);
  Extents batch = StoredDims(results[0]);
  batch.resize(std::max(left.batch.size(), right.batch.size()));
  int64_t rows = left.rows;
  // Against a single B, all the rows of A are one matrix.
  const bool merged = Product(right.batch) == 1;
  if (merged) rows *= Product(std::exchange(batch, {}));

  const int64_t depth = microkernel->Words(left.columns);
  ProductShape shape = {.batches = Product(batch),
                        .rows = rows,
                        .columns = right.columns,
                        .panel_rows = depth,
                        .segments = {{.length = depth}},
                        .a_stride = depth,
                        .c_row_stride = right.columns,
                        .c_vector_stride = microkernel->lanes,
                        .word_offsets = Extents(depth)};
  std::iota(shape.word_offsets.begin(), shape.word_offsets.end(), 0);
  BoundIntegerMatMul bound = {
      .kernel = *this,
      .left = left,
      .right = right,
      .schedule = {std::move(shape), *microkernel, blocking, threads},
      .a_matrices = MatrixIndices(merged ? batch : left.batch, batch),
      .b_matrices = MatrixIndices(merged ? batch : right.batch, batch),
      .rows = rows,
      .depth = depth,
      .width = RoundUp(right.columns, microkernel->panel_width)};
  ScratchLayout scratch;
  if (left.columns % 4 != 0) {
    bound.padded_a =
        scratch.Add<int32_t>(Product(left.batch) * left.rows * depth);
  }
  if (variable) {
    const int64_t columns = Product(right.batch) * bound.width;
    bound.panels = scratch.Add<int32_t>(columns * depth);
    bound.column_sums = scratch.Add<int32_t>(columns);
    bound.column_zeros = scratch.Add<int32_t>(columns);
    bound.zeros_vary =
        variable->zeros &&
        variable->zeros->type(operands, results).ElementCount() != 1;
  }
  if (variable || !constant->zero_points.is_symmetric) {
    bound.row_sums = scratch.Add<int32_t>(Product(batch) * rows);
  }
  bound.gathered_a = scratch.Add<uint8_t>(bound.schedule.scratch_bytes());
  return epilogue.Complete(
      {.run = std::move(bound), .scratch_bytes = scratch.bytes()}, operands,
      results);
}

absl::Status TakeConstantWeights(const ir::Node& step, KernelContext& context,
                                 IntegerMatMulKernel& kernel) {
  const ir::Value& weights = *AnchorOf(step).operand(1);
  auto& constant = kernel.constant.emplace();
  constant.dims = StoredDims(weights.type);
  const ByteMatrices b(constant.dims, false);
  const auto pack = [&](const GeTensor& plain, int64_t width, int32_t* panels) {
    std::vector<int32_t> sums(RoundUp(b.columns, width));
    PackMatrices(b,
                 {.in = plain.GetData().data(),
                  .is_signed = TypeOf(plain) == DT_INT8,
                  .panel_width = width,
                  .panels = panels,
                  .sums = sums.data()},
                 /*arrange=*/nullptr, context.isa(), context.pool);
  };
  GE_ASSIGN_OR_RETURN(constant.zero_points, ZeroPoints::Create(step, context));
  GE_ASSIGN_OR_RETURN(constant.panels,
                      BytePanels::Create(weights, "matrix",
                                         {.columns = b.columns,
                                          .depth = CeilDiv(b.rows, int64_t{4})},
                                         pack, context));
  kernel.microkernel = &constant.panels.microkernel();
  return absl::OkStatus();
}

absl::Status TakeVariableWeights(const ir::Node& step, KernelContext& context,
                                 IntegerMatMulKernel& kernel) {
  const ir::Node& anchor = AnchorOf(step);
  auto& variable = kernel.variable.emplace();
  variable.is_signed = anchor.operand(1)->type.dtype == DT_INT8;
  GE_ASSIGN_OR_RETURN(variable.bytes, Source::Of(*anchor.operand(1), step));
  GE_ASSIGN_OR_RETURN(variable.input_zero, InputZero::Of(step));
  if (const ir::Value* zeros = anchor.operand(3)) {
    GE_ASSIGN_OR_RETURN(variable.zeros, Source::Of(*zeros, step));
  }
  kernel.microkernel = &MicrokernelFor(context, Arithmetic::kInt8);
  return absl::OkStatus();
}

absl::StatusOr<Binder> CreateIntegerMatMul(
    decltype(&TakeConstantWeights) take_weights, const ir::Node& step,
    KernelContext& context) {
  const ir::Node& anchor = AnchorOf(step);
  auto kernel = std::make_shared<IntegerMatMulKernel>(
      IntegerMatMulKernel{.blocking = Blocking(context.processor()),
                          .isa = context.isa(),
                          .threads = context.pool.threads()});
  GE_ASSIGN_OR_RETURN(kernel->epilogue,
                      Epilogue::Create(step, anchor, context));
  GE_ASSIGN_OR_RETURN(kernel->a, Source::Of(*anchor.operand(0), step));
  GE_RETURN_IF_ERROR(take_weights(step, context, *kernel));
  return std::bind_front(&IntegerMatMulKernel::Bind, std::move(kernel));
}

absl::Status CheckConstantMatrix(const ir::Node& step,
                                 const KernelContext& /*context*/) {
  const ir::Node& anchor = AnchorOf(step);
  GE_RETURN_IF_ERROR(CheckByteWeights(anchor));
  return Needs(anchor.operand(1)->type.rank() == 2, "one matrix of weights");
}

}  // namespace

void AddIntegerMatMulKernels(KernelRegistry& registry) {
  registry.Add(
      {.key = KeyOf("IntegerMatMul", DT_INT8, FORMAT_ND, "gemm_packing"),
       .check =
           [](const ir::Node& step, const KernelContext&) {
             return CheckByteFactors(AnchorOf(step));
           },
       .create = std::bind_front(CreateIntegerMatMul, TakeVariableWeights)});
  registry.Add(
      {.key = KeyOf("IntegerMatMul", DT_INT8, FORMAT_ND, "gemm"),
       .check = CheckConstantMatrix,
       .create = std::bind_front(CreateIntegerMatMul, TakeConstantWeights),
       .packs_weights = true});
}

}  // namespace ge::cpu
