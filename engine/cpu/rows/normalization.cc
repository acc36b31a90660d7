// Softmax and norms over the last axes, a row at a time.
#include "ir/ops/normalization.h"

#include <algorithm>
#include <utility>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/rows/rows_simd.h"

namespace ge::cpu {
namespace {

using ir::Node;

// Makes a binder that calls row(frame, in, length, out) for each row. A row
// spans `axis` and all the axes after it.
Binder ForEachRow(int64_t axis, auto row) {
  return [=](const ir::Operands& operands, const ir::Types& /*results*/) {
    const Extents dims = StoredDims(operands[0]);
    const int64_t length = Product(std::span(dims).subspan(axis));
    const int64_t rows = Product(dims) / length;
    const auto run = [=](const Frame& frame) {
      // Four tasks for each thread are an estimate: enough to even out a slow
      // thread, and cheap to hand out.
      const int64_t tasks = std::min<int64_t>(rows, 4 * frame.pool.threads());
      ForTasks(frame.pool, tasks, rows * length, [&](int64_t task, int) {
        const Range share = PartOf(rows, tasks, task);
        for (int64_t at = share.begin * length; at < share.end * length;
             at += length) {
          row(frame, frame.operand<float>(0) + at, length,
              frame.result<float>() + at);
        }
      });
      return absl::OkStatus();
    };
    return Launch{.run = run, .aliases = {{Alias::Kind::kOverwrite}}};
  };
}

absl::Status CheckSoftmax(const Node& node, const KernelContext& /*context*/) {
  const ir::ValueType& x = node.operand(0)->type;
  return Needs(IsAllFloat32(node) && FromStart(node.As<ir::Softmax>()->axis,
                                               x.rank()) == x.rank() - 1,
               "the last axis of float32");
}

absl::StatusOr<Binder> CreateSoftmax(const Node& node, KernelContext& context) {
  return ForEachRow(
      node.operand(0)->type.rank() - 1,
      [log = node.As<ir::Softmax>()->log,
       &routines = RowRoutinesFor(context.isa())](const Frame&, const float* in,
                                                  int64_t length, float* out) {
        (log ? routines.log_softmax : routines.softmax)(in, length, out);
      });
}

// Reads the attributes of a LayerNorm or an RmsNorm, which has the same ones.
ir::LayerNorm NormOf(const Node& node) {
  const auto* rms = node.As<ir::RmsNorm>();
  ir::LayerNorm norm =
      rms ? ir::LayerNorm{rms->axis, rms->epsilon} : *node.As<ir::LayerNorm>();
  norm.axis = FromStart(norm.axis, node.operand(0)->type.rank());
  return norm;
}

absl::Status CheckNorm(const Node& node, const KernelContext& /*context*/) {
  GE_RETURN_IF_ERROR(Needs(IsAllFloat32(node), "float32"));
  const ir::ValueType& x = node.operand(0)->type;
  const int64_t row_rank = x.rank() - NormOf(node).axis;
  const auto is_one_row = [&](const ir::Value* value) {
    if (value == nullptr) return true;
    for (int64_t back = 1; back <= x.rank(); ++back) {
      const ir::Dim extent =
          back <= value->type.rank() ? value->type.dim(-back) : 1;
      if (extent != (back <= row_rank ? x.dim(-back) : 1)) return false;
    }
    return true;
  };
  return Needs(is_one_row(node.operand(1)) && is_one_row(node.operand(2)),
               "a scale and bias with the shape of one row");
}

absl::StatusOr<Binder> CreateNorm(const Node& node, KernelContext& context) {
  const ir::LayerNorm norm = NormOf(node);
  return ForEachRow(
      norm.axis,
      [epsilon = static_cast<float>(norm.epsilon),
       centre = node.Is<ir::LayerNorm>(),
       normalize = RowRoutinesFor(context.isa()).normalize](
          const Frame& frame, const float* in, int64_t length, float* out) {
        normalize(in, frame.operand<float>(1), frame.operand<float>(2), epsilon,
                  centre, length, out);
      });
}

}  // namespace

void AddNormalizationKernels(KernelRegistry& registry) {
  registry.Add(
      {Float32Key("Softmax", FORMAT_ND, "rows"), CheckSoftmax, CreateSoftmax});
  for (const char* op : {"LayerNorm", "RmsNorm"}) {
    registry.Add({Float32Key(op, FORMAT_ND, "rows"), CheckNorm, CreateNorm});
  }
}

}  // namespace ge::cpu
