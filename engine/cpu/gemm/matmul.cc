// Matrix products, with the right operand packed once if it is constant and on
// each run if not.
#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "engine/cpu/gemm/epilogue.h"
#include "engine/cpu/gemm/product.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/products/strided_matmul.h"
#include "formats/converter.h"
#include "ir/ops/contractions.h"

namespace ge::cpu {
namespace {

using ir::Node;

// An operand as a batch of matrices whose axes are the inner one, which the
// product sums over, and the outer one.
struct Matrices {
  Extents batch;
  int64_t outer = 1;
  int64_t inner = 0;
  bool inner_last = true;

  Matrices(Extents dims, bool inner_is_last) {
    inner = dims.back();
    if (dims.size() == 1) return;
    inner_last = inner_is_last;
    outer = dims[dims.size() - 2];
    if (!inner_last) std::swap(inner, outer);
    batch.assign(dims.begin(), dims.end() - 2);
  }

  Extents Flat() const {
    const int64_t count = Product(batch);
    return inner_last ? Extents{count, outer, inner}
                      : Extents{count, inner, outer};
  }
  int inner_axis() const { return inner_last ? 2 : 1; }
  int outer_axis() const { return inner_last ? 1 : 2; }
};

absl::StatusOr<Converter> PlanRelayout(const Matrices& matrices,
                                       std::initializer_list<StorageAxis> axes,
                                       Isa isa) {
  GE_ASSIGN_OR_RETURN(const Layout from, Layout::RowMajor(matrices.Flat()));
  GE_ASSIGN_OR_RETURN(const Layout to, Layout::Create(matrices.Flat(), axes));
  return Converter::Plan(from, to, DT_FLOAT,
                         {.isa = isa, .stores = Stores::kCached});
}

absl::StatusOr<Converter> PlanPanels(const Matrices& b, int64_t width,
                                     Isa isa) {
  return PlanRelayout(
      b,
      {BlocksOf(b.outer_axis(), width), WholeAxis(b.inner_axis()),
       WithinBlock(b.outer_axis(), width)},
      isa);
}

absl::StatusOr<GeTensor> PackPanels(const GeTensor& plain, const Matrices& b,
                                    const Microkernel& microkernel,
                                    const KernelContext& context) {
  GE_ASSIGN_OR_RETURN(const Converter packer,
                      PlanPanels(b, microkernel.panel_width, context.isa()));
  GE_ASSIGN_OR_RETURN(
      GeTensor panels,
      AllocateTensor(DT_FLOAT, {packer.target_bytes() / kFloatBytes}));
  packer.Run(Floats(plain), panels.MutableData().data(), &context.pool);
  return ConvertPanels(panels, b.inner, microkernel, context);
}

struct MatMulKernel {
  ir::MatMul op;
  const Microkernel& microkernel;
  Blocking blocking;
  Isa isa;
  int threads;
  Epilogue epilogue;
  Source a;
  // A constant is kept only in its packed form.
  std::optional<Source> b;
  Extents constant_dims;
  PackedWeights weights;

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

// What one run does, for exact shapes.
struct BoundMatMul {
  const MatMulKernel& kernel;
  ProductSchedule schedule;
  Converter pack_b;     // Unless B is constant.
  Converter arrange_a;  // Unless A's rows are contiguous.
  Packing pack_a;       // It has rows if the microkernel has packers.
  Extents a_matrices;
  Extents b_matrices;
  int64_t a_size;
  int64_t b_size;
  int64_t c_size;

  void PackA(const float* in, float* out, ThreadPool& pool) const {
    const int64_t tasks = std::min<int64_t>(pack_a.rows, pool.threads());
    ForTasks(pool, tasks, pack_a.rows * pack_a.count, [&](int64_t i, int) {
      const Range rows = PartOf(pack_a.rows, tasks, i);
      Packing part = pack_a;
      part.in = in + rows.begin * part.in_stride;
      part.rows = rows.size();
      part.out = out + rows.begin * part.out_stride;
      kernel.microkernel.pack_a(part);
    });
  }

  absl::Status operator()(const Frame& frame) const {
    const float* a = kernel.a.floats(frame);
    const float* b = Floats(kernel.weights.panels);
    uint8_t* scratch = frame.scratch + schedule.scratch_bytes();
    if (kernel.b) {
      pack_b.Run(kernel.b->floats(frame), scratch, &frame.pool);
      b = reinterpret_cast<const float*>(scratch);
      scratch += pack_b.target_bytes();
    }
    if (arrange_a.target_bytes() > 0) {
      arrange_a.Run(a, scratch, &frame.pool);
      a = reinterpret_cast<const float*>(scratch);
      scratch += arrange_a.target_bytes();
    }
    if (pack_a.rows > 0) {
      PackA(a, reinterpret_cast<float*>(scratch), frame.pool);
      a = reinterpret_cast<const float*>(scratch);
    }
    schedule.Run(
        frame, kernel.epilogue, std::nullopt,
        [&](int64_t i) {
          return ProductOperands{a + a_matrices[i] * a_size,
                                 b + b_matrices[i] * b_size, i * c_size, 0};
        },
        frame.scratch);
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> MatMulKernel::Bind(const ir::Operands& operands,
                                          const ir::Types& results) const {
  if (b && microkernel.arithmetic == Arithmetic::kFloat32) {
    const StridedMatMul strided = {op,  a,        *b,     &epilogue,
                                   isa, blocking, threads};
    if (strided.Shape(operands, results).IsThin(isa)) {
      return strided.Bind(operands, results);
    }
  }
  const Matrices left(StoredDims(a.type(operands, results)), !op.transpose_a);
  const Matrices right(
      b ? StoredDims(b->type(operands, results)) : constant_dims,
      op.transpose_b);
  Extents batch = StoredDims(results[0]);
  batch.resize(std::max(left.batch.size(), right.batch.size()));
  int64_t rows = left.outer;
  // Against a single B, all the rows of A are one matrix.
  const bool merged = Product(right.batch) == 1;
  if (merged) rows *= Product(std::exchange(batch, {}));

  const int64_t depth = microkernel.Words(left.inner);
  const int64_t columns = right.outer;
  BoundMatMul bound = {
      .kernel = *this,
      .schedule = {{.batches = Product(batch),
                    .rows = rows,
                    .columns = columns,
                    .panel_rows = depth,
                    .segments = {{.length = depth}},
                    .a_stride = depth,
                    .c_row_stride = columns,
                    .c_vector_stride = microkernel.lanes},
                   microkernel,
                   blocking,
                   threads,
                   weights.pairing},
      .a_matrices = MatrixIndices(merged ? batch : left.batch, batch),
      .b_matrices = MatrixIndices(merged ? batch : right.batch, batch),
      .a_size = rows * depth,
      .b_size = depth * RoundUp(columns, microkernel.panel_width),
      .c_size = rows * columns};
  if (b) {
    GE_ASSIGN_OR_RETURN(bound.pack_b,
                        PlanPanels(right, microkernel.panel_width, isa));
  }
  if (!left.inner_last) {
    GE_ASSIGN_OR_RETURN(bound.arrange_a,
                        PlanRelayout(left, {WholeAxis(2), WholeAxis(1)}, isa));
  }
  if (microkernel.packs()) {
    bound.pack_a = {.in_stride = left.inner,
                    .rows = Product(left.batch) * left.outer,
                    .count = left.inner,
                    .out_stride = depth};
  }
  const int64_t scratch =
      bound.schedule.scratch_bytes() + bound.pack_b.target_bytes() +
      bound.arrange_a.target_bytes() + bound.pack_a.rows * depth * kFloatBytes;
  return epilogue.Complete({.run = std::move(bound), .scratch_bytes = scratch},
                           operands, results);
}

absl::Status CheckMatMul(const Node& node, const KernelContext& /*context*/) {
  return Needs(IsAllFloat32(AnchorOf(node)), "float32");
}

absl::Status CheckMatMulBfloat16(const Node& node,
                                 const KernelContext& context) {
  GE_RETURN_IF_ERROR(NeedsBfloat16(context));
  GE_RETURN_IF_ERROR(CheckMatMul(node, context));
  return Needs(AnchorOf(node).operand(1)->constant() != nullptr,
               "constant weights");
}

absl::StatusOr<Binder> CreateMatMul(Arithmetic arithmetic, const Node& node,
                                    KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  const Microkernel& microkernel = MicrokernelFor(context, arithmetic);
  auto kernel = std::make_shared<MatMulKernel>(MatMulKernel{
      *anchor.As<ir::MatMul>(), microkernel, Blocking(context.processor()),
      context.isa(), context.pool.threads()});
  GE_ASSIGN_OR_RETURN(kernel->epilogue,
                      Epilogue::Create(node, anchor, context));
  GE_ASSIGN_OR_RETURN(kernel->a, Source::Of(*anchor.operand(0), node));

  const ir::Value& b = *anchor.operand(1);
  if (!b.constant()) {
    GE_ASSIGN_OR_RETURN(kernel->b, Source::Of(b, node));
    return std::bind_front(&MatMulKernel::Bind, std::move(kernel));
  }
  kernel->constant_dims = StoredDims(b.type);
  const Matrices matrices(kernel->constant_dims, kernel->op.transpose_b);
  GE_ASSIGN_OR_RETURN(
      kernel->weights,
      PackOrPair(
          anchor,
          StrCat("panels ", matrices.inner_axis(), " ", microkernel.name),
          {Product(matrices.batch), matrices.outer, matrices.inner, 1, 1},
          microkernel,
          [&](const GeTensor& plain) {
            return PackPanels(plain, matrices, microkernel, context);
          },
          context));
  return std::bind_front(&MatMulKernel::Bind, std::move(kernel));
}

}  // namespace

void AddMatMulKernels(KernelRegistry& registry) {
  const auto add = [&](engine::KernelKey key, auto check,
                       Arithmetic arithmetic) {
    registry.Add({.key = std::move(key),
                  .check = check,
                  .create = std::bind_front(CreateMatMul, arithmetic),
                  .packs_weights = true});
  };
  add(Float32Key("MatMul", FORMAT_ND, "gemm"), CheckMatMul,
      Arithmetic::kFloat32);
  add(KeyOf("MatMul", DT_BF16, FORMAT_ND, "gemm_bf16"), CheckMatMulBfloat16,
      Arithmetic::kBfloat16);
}

}  // namespace ge::cpu
