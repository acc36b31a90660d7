// Quantize and Dequantize with a scale for each index of an axis that is not
// the last. The elements after that axis make runs that share a scale.
#include <algorithm>
#include <optional>
#include <span>

#include "engine/cpu/quantized/kernels.h"
#include "engine/cpu/rows/row_tasks.h"
#include "engine/cpu/sweep/vector_function.h"
#include "ir/ops/quantization.h"

namespace ge::cpu {
namespace {

// Returns the axis of the scales, or nothing if they are for blocks.
std::optional<int64_t> AxisOfScales(const ir::Node& node) {
  const auto* quantize = node.As<ir::Quantize>();
  const auto* dequantize = node.As<ir::Dequantize>();
  if ((quantize ? quantize->block : dequantize->block) != 0)
    return std::nullopt;
  return FromStart(quantize ? quantize->axis : dequantize->axis,
                   node.operand(0)->type.rank());
}

VectorFunction QuantizerFor(const ir::Node& node, Isa isa) {
  const ir::Value* bytes =
      node.Is<ir::Quantize>() ? node.result() : node.operand(0);
  return FindQuantizer(isa, node.op().name(), bytes->type.dtype);
}

absl::Status CheckPerAxis(const ir::Node& node, const KernelContext& context) {
  // Shorter runs are faster in a sweep, which spreads the scales out.
  constexpr int64_t kMinRun = 8 * kMaxLanes;
  const ir::ValueType& x = node.operand(0)->type;
  const ir::ValueType& scale = node.operand(1)->type;
  const ir::Value* zero = node.operand(2);
  GE_RETURN_IF_ERROR(Needs(
      x.shape && scale.shape && scale.dtype == DT_FLOAT && scale.rank() == 1 &&
          (!zero || zero->type.shape == scale.shape) &&
          !IsPerTensorQuantization(node) && QuantizerFor(node, context.isa()),
      "float32 and bytes, and vectors of scales and zero points"));
  const std::optional<int64_t> axis = AxisOfScales(node);
  GE_RETURN_IF_ERROR(
      Needs(axis && *axis >= 0 && *axis < x.rank(), "scales along an axis"));
  ir::Dim run = 1;
  for (int64_t i = *axis + 1; i < x.rank(); ++i) run = run * x.dim(i);
  return Needs(!run.is_constant() || run.value() >= kMinRun,
               "long runs with one scale");
}

struct PerAxis {
  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& results) const {
    const Extents dims = StoredDims(operands[0]);
    const int64_t run = Product(std::span(dims).subspan(axis + 1));
    const int64_t count = Product(dims);
    const int64_t scales = Product(StoredDims(operands[1]));
    const int64_t in_size = ElementSize(operands[0].dtype);
    const int64_t out_size = ElementSize(results[0].dtype);
    const bool has_zeros = operands.has(2);
    return Launch{[=, convert = convert](const Frame& frame) {
      ForRows(frame.pool, count, 1, [&](Range part, int /*worker*/) {
        for (int64_t at = part.begin, length = 0; at < part.end; at += length) {
          length = std::min(run - at % run, part.end - at);
          const int64_t index = at / run % scales;
          convert({frame.operands[0] + at * in_size,
                   frame.operand<float>(1) + index,
                   has_zeros ? frame.operands[2] + index : nullptr},
                  {has_zeros ? 1.0 : 0.0}, length,
                  frame.results[0] + at * out_size);
        }
      });
      return absl::OkStatus();
    }};
  }

  VectorFunction convert;
  int64_t axis;
};

absl::StatusOr<Binder> CreatePerAxis(const ir::Node& node,
                                     KernelContext& context) {
  return PerAxis{QuantizerFor(node, context.isa()), *AxisOfScales(node)};
}

}  // namespace

void AddPerAxisKernels(KernelRegistry& registry) {
  for (const char* op : {"Dequantize", "Quantize"}) {
    registry.Add(
        {Float32Key(op, FORMAT_ND, "runs"), CheckPerAxis, CreatePerAxis});
  }
}

}  // namespace ge::cpu
