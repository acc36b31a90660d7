// Matrix products, with the right operand packed once if it is constant and on
// each run if not.
#include <memory>
#include <optional>
#include <utility>

#include "engine/cpu/epilogue.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/product.h"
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

absl::StatusOr<Converter> PlanPanels(const Matrices& b, Isa isa) {
  const int64_t width = PanelWidthOf(isa);
  return PlanRelayout(
      b,
      {BlocksOf(b.outer_axis(), width), WholeAxis(b.inner_axis()),
       WithinBlock(b.outer_axis(), width)},
      isa);
}

// For each product of the broadcast batch, which matrix of `own` it takes.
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

struct MatMulKernel {
  ir::MatMul op;
  Isa isa;
  int threads;
  Epilogue epilogue;
  Source a;
  // A constant is kept only in its packed form.
  std::optional<Source> b;
  Extents constant_dims;
  GeTensor panels;

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& results) const;
};

// What one run does, for exact shapes.
struct BoundMatMul {
  const MatMulKernel& kernel;
  ProductSchedule schedule;
  Converter pack_b;       // Unless B is constant.
  Converter transpose_a;  // If A's rows are not contiguous.
  Extents a_matrices;
  Extents b_matrices;
  int64_t a_size;
  int64_t b_size;
  int64_t c_size;

  absl::Status operator()(const Frame& frame) const {
    const float* a = kernel.a.floats(frame);
    const float* b = Floats(kernel.panels);
    if (kernel.b) {
      pack_b.Run(kernel.b->floats(frame), frame.scratch, &frame.pool);
      b = reinterpret_cast<const float*>(frame.scratch);
    }
    if (transpose_a.target_bytes() > 0) {
      uint8_t* rows = frame.scratch + pack_b.target_bytes();
      transpose_a.Run(a, rows, &frame.pool);
      a = reinterpret_cast<const float*>(rows);
    }
    schedule.Run(frame, kernel.epilogue, [&](int64_t batch) {
      return ProductOperands{a + a_matrices[batch] * a_size,
                             b + b_matrices[batch] * b_size, batch * c_size, 0};
    });
    return absl::OkStatus();
  }
};

absl::StatusOr<Launch> MatMulKernel::Bind(const ir::Operands& operands,
                                          const ir::Types& results) const {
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

  const int64_t depth = left.inner;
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
                    .c_vector_stride = LanesOf(isa)},
                   isa,
                   threads},
      .a_matrices = MatrixIndices(merged ? batch : left.batch, batch),
      .b_matrices = MatrixIndices(merged ? batch : right.batch, batch),
      .a_size = rows * depth,
      .b_size = depth * RoundUp(columns, PanelWidthOf(isa)),
      .c_size = rows * columns};
  if (b) {
    GE_ASSIGN_OR_RETURN(bound.pack_b, PlanPanels(right, isa));
  }
  if (!left.inner_last) {
    GE_ASSIGN_OR_RETURN(bound.transpose_a,
                        PlanRelayout(left, {WholeAxis(2), WholeAxis(1)}, isa));
  }
  const int64_t scratch =
      bound.pack_b.target_bytes() + bound.transpose_a.target_bytes();
  return epilogue.Complete({.run = std::move(bound), .scratch_bytes = scratch},
                           operands, results);
}

absl::Status Check(const Node& node, const KernelContext& /*context*/) {
  return Needs(
      IsAllFloat32(AnchorOf(node)) && node.result()->type.dtype == DT_FLOAT,
      "float32");
}

absl::StatusOr<Binder> Create(const Node& node, KernelContext& context) {
  const Node& anchor = AnchorOf(node);
  auto kernel = std::make_shared<MatMulKernel>(MatMulKernel{
      *anchor.As<ir::MatMul>(), context.isa, context.pool.threads()});
  GE_ASSIGN_OR_RETURN(kernel->epilogue, Epilogue::Create(node, context));
  GE_ASSIGN_OR_RETURN(kernel->a, Source::Of(*anchor.operand(0), node));

  const ir::Value& b = *anchor.operand(1);
  if (b.constant()) {
    kernel->constant_dims = StoredDims(b.type);
    const Matrices matrices(kernel->constant_dims, kernel->op.transpose_b);
    const auto pack = [&](const GeTensor& plain) -> absl::StatusOr<GeTensor> {
      GE_ASSIGN_OR_RETURN(const Converter packer,
                          PlanPanels(matrices, context.isa));
      GE_ASSIGN_OR_RETURN(
          GeTensor panels,
          AllocateTensor(DT_FLOAT, {packer.target_bytes() / kFloatBytes}));
      packer.Run(Floats(plain), panels.MutableData().data(), &context.pool);
      return panels;
    };
    const char* form = matrices.inner_last ? "transposed panels" : "panels";
    GE_ASSIGN_OR_RETURN(kernel->panels, context.weights.Get(b, form, pack));
  } else {
    GE_ASSIGN_OR_RETURN(kernel->b, Source::Of(b, node));
  }
  return std::bind_front(&MatMulKernel::Bind, std::move(kernel));
}

}  // namespace

void AddMatMulKernels(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("MatMul", FORMAT_ND, "gemm"),
                .check = Check,
                .create = Create,
                .packs_weights = true});
}

}  // namespace ge::cpu
