// Norms over the last axes, a row at a time.
#include "ir/ops/normalization.h"

#include <span>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/rows/row_tasks.h"
#include "engine/cpu/rows/rows_simd.h"
#include "engine/cpu/rows/softmax.h"

namespace ge::cpu {
namespace {

using ir::Node;

// Reads the attributes of a LayerNorm or an RmsNorm, which has the same ones.
ir::LayerNorm NormOf(const Node& node) {
  const auto* rms = node.As<ir::RmsNorm>();
  ir::LayerNorm norm =
      rms ? ir::LayerNorm{rms->axis, rms->epsilon} : *node.As<ir::LayerNorm>();
  norm.axis = FromStart(norm.axis, node.operand(0)->type.rank());
  return norm;
}

// Whether `value` has the extents of `x` on the axes from `begin` to `end`, and
// is broadcast along the others.
bool Spans(const ir::Value& value, const ir::ValueType& x, int64_t begin,
           int64_t end) {
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t back = x.rank() - axis;
    const ir::Dim extent =
        back <= value.type.rank() ? value.type.dim(-back) : 1;
    if (extent != (axis >= begin && axis < end ? x.dim(axis) : 1)) return false;
  }
  return true;
}

bool HasRowParameters(const Node& node) {
  const ir::ValueType& x = node.operand(0)->type;
  const auto is_one_row = [&](const ir::Value* value) {
    return !value || Spans(*value, x, NormOf(node).axis, x.rank());
  };
  return is_one_row(node.operand(1)) && is_one_row(node.operand(2));
}

// As in a group norm, the scale and bias vary along all axes but the first and
// the last.
bool HasChannelParameters(const Node& node) {
  const ir::ValueType& x = node.operand(0)->type;
  const auto is_per_channel = [&](const ir::Value* value) {
    return value && Spans(*value, x, 1, x.rank() - 1);
  };
  return NormOf(node).axis > 0 && is_per_channel(node.operand(1)) &&
         is_per_channel(node.operand(2));
}

absl::Status CheckNorm(const Node& node, const KernelContext& /*context*/) {
  GE_RETURN_IF_ERROR(Needs(IsAllFloat32(node), "float32"));
  return Needs(HasRowParameters(node) || HasChannelParameters(node),
               "a scale and bias for one row, or for each channel");
}

absl::StatusOr<Binder> CreateNorm(const Node& node, KernelContext& context) {
  return [norm = NormOf(node), centre = node.Is<ir::LayerNorm>(),
          per_channel = !HasRowParameters(node),
          &routines = RowRoutinesFor(context.isa())](
             const ir::Operands& operands, const ir::Types& /*results*/) {
    const Extents dims = StoredDims(operands[0]);
    const int64_t length = Product(std::span(dims).subspan(norm.axis));
    const int64_t rows = Product(dims) / length;
    const int64_t channels = length / dims.back();
    const int64_t groups = norm.axis > 0 ? rows / dims[0] : 1;
    const auto epsilon = static_cast<float>(norm.epsilon);
    const auto normalize = [=, &routines](const Frame& frame, int64_t row) {
      const float* in = frame.operand<float>(0) + row * length;
      const auto* scale = frame.operand<float>(1);
      const auto* bias = frame.operand<float>(2);
      float* out = frame.result<float>() + row * length;
      if (!per_channel) {
        return routines.normalize(in, scale, bias, epsilon, centre, length,
                                  out);
      }
      const int64_t first = row % groups * channels;
      routines.normalize_channels(in, scale + first, bias + first, epsilon,
                                  channels, length / channels, out);
    };
    const auto run = [=](const Frame& frame) {
      ForRows(frame.pool, rows, length, [&](Range range, int /*worker*/) {
        for (int64_t i = range.begin; i < range.end; ++i) normalize(frame, i);
      });
      return absl::OkStatus();
    };
    return Launch{.run = run, .aliases = {{Alias::Kind::kOverwrite}}};
  };
}

}  // namespace

void AddNormalizationKernels(KernelRegistry& registry) {
  AddSoftmaxKernels(registry);
  for (const char* op : {"LayerNorm", "RmsNorm"}) {
    registry.Add({Float32Key(op, FORMAT_ND, "rows"), CheckNorm, CreateNorm});
  }
}

}  // namespace ge::cpu
