// Matrix products in float64 and wide integers, and those in float32 whose
// shape suits no panel.
#include "engine/cpu/products/strided_matmul.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/memory.h"
#include "engine/cpu/products/kernels.h"
#include "engine/cpu/products/strided_product.h"

namespace ge::cpu {
namespace {

struct BoundStridedMatMul {
  StridedMatMul kernel;
  StridedProduct product;
  int64_t rows;  // Of all matrices together.
  int64_t columns;
  // Unless this is 0, the sums wait in scratch memory, since the result may
  // hold a residual that is still to be added.
  int64_t sums_bytes;

  void ApplyEpilogue(const Frame& frame, const float* sums) const {
    constexpr int64_t kTaskResults = 1 << 12;
    const FinishFunction apply = FinishFunctionFor(kernel.isa);
    const int64_t tasks = std::min(rows, CeilDiv(rows * columns, kTaskResults));
    const int64_t task_rows = CeilDiv(rows, tasks);
    const auto task = [&](int64_t index, int /*worker*/) {
      const int64_t count = std::min(task_rows, rows - index * task_rows);
      const int64_t offset = index * task_rows * columns;
      float* const out = frame.result<float>() + offset;
      const Finish finish = kernel.epilogue->FinishAt(frame, 0, offset);
      if (sums_bytes > 0 || finish.bias != nullptr || finish.clamps()) {
        apply(sums + offset, finish, count, columns, out);
      }
      kernel.epilogue->Activate(out, count * columns);
    };
    ForTasks(frame.pool, CeilDiv(rows, task_rows), rows * columns, task);
  }

  absl::Status operator()(const Frame& frame) const {
    uint8_t* const sums = sums_bytes > 0 ? frame.scratch : frame.results[0];
    product.Run(kernel.a.bytes(frame), kernel.b.bytes(frame), sums,
                frame.scratch + sums_bytes, frame.pool);
    if (kernel.epilogue != nullptr) {
      ApplyEpilogue(frame, reinterpret_cast<const float*>(sums));
    }
    return absl::OkStatus();
  }
};

absl::Status CheckWideMatMul(const ir::Node& node,
                             const KernelContext& context) {
  GE_RETURN_IF_ERROR(Needs(node.Is<ir::MatMul>(), "no epilogue"));
  const DataType dtype = node.result()->type.dtype;
  return Needs(dtype != DT_FLOAT && FindProductLoops(dtype, context.isa()),
               "float64, or integers of 32 or 64 bits");
}

// MatMul/gemm chooses by itself for a B that is not constant, once it knows the
// shapes. A constant is chosen for here, before that kernel would pack it.
absl::Status CheckNarrowMatMul(const ir::Node& node,
                               const KernelContext& context) {
  const ir::Node& anchor = AnchorOf(node);
  const ir::Value& b = *anchor.operand(1);
  GE_RETURN_IF_ERROR(Needs(
      IsAllFloat32(anchor) && b.constant() && context.precision == DT_FLOAT,
      "constant weights, in float32"));
  const bool transposed = anchor.As<ir::MatMul>()->transpose_b;
  if (b.type.rank() == 1) return absl::OkStatus();
  const int64_t columns = b.type.dim(transposed ? -2 : -1).value();
  const int64_t depth = b.type.dim(transposed ? -1 : -2).value();
  // One panel of few rows would be one task, however deep it is.
  return Needs(columns <= 4 || (columns <= 64 && depth >= 1 << 14),
               "very few columns, or few and a great depth");
}

absl::StatusOr<Binder> CreateStridedMatMul(const ir::Node& node,
                                           KernelContext& context) {
  const ir::Node& anchor = AnchorOf(node);
  std::shared_ptr<const Epilogue> epilogue;
  if (anchor.result()->type.dtype == DT_FLOAT) {
    GE_ASSIGN_OR_RETURN(Epilogue made, Epilogue::Create(node, anchor, context));
    epilogue = std::make_shared<Epilogue>(std::move(made));
  }
  StridedMatMul kernel = {.op = *anchor.As<ir::MatMul>(),
                          .epilogue = epilogue.get(),
                          .isa = context.isa(),
                          .blocking = Blocking(context.processor()),
                          .threads = context.pool.threads()};
  GE_ASSIGN_OR_RETURN(kernel.a, Source::Of(*anchor.operand(0), node));
  GE_ASSIGN_OR_RETURN(kernel.b, Source::Of(*anchor.operand(1), node));
  return [kernel, epilogue](const ir::Operands& operands,
                            const ir::Types& results) {
    return kernel.Bind(operands, results);
  };
}

}  // namespace

absl::StatusOr<Launch> StridedMatMul::Bind(const ir::Operands& operands,
                                           const ir::Types& results) const {
  const MatMulShape shape = Shape(operands, results);
  GE_ASSIGN_OR_RETURN(
      StridedProduct product,
      StridedProduct::Plan(shape, a.type(operands, results).dtype, isa,
                           blocking, threads));
  const int64_t sums_bytes =
      epilogue == nullptr || epilogue->is_local()
          ? 0
          : RoundUp(shape.results() * kFloatBytes, kAlignment);
  Launch launch = {.scratch_bytes = sums_bytes + product.scratch_bytes()};
  launch.run = BoundStridedMatMul{*this, std::move(product),
                                  shape.batches * shape.rows(), shape.columns(),
                                  sums_bytes};
  if (epilogue == nullptr) return launch;
  return epilogue->Complete(std::move(launch), operands, results);
}

void AddStridedMatMulKernels(KernelRegistry& registry) {
  registry.Add({KeyOf("MatMul", DT_UNDEFINED, FORMAT_ND, "strided"),
                CheckWideMatMul, CreateStridedMatMul});
  registry.Add({Float32Key("MatMul", FORMAT_ND, "narrow"), CheckNarrowMatMul,
                CreateStridedMatMul});
}

}  // namespace ge::cpu
