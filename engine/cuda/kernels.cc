#include "engine/cuda/kernels.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/cuda/kernel_writer.h"
#include "engine/cuda/layer.h"
#include "engine/kernel/choose_token.h"
#include "engine/kernel/write_cache.h"
#include "ir/emit.h"
#include "ir/ops/assertion.h"
#include "ir/ops/attention.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/cache.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/normalization.h"
#include "ir/ops/pooling.h"
#include "ir/ops/resize.h"
#include "ir/ops/rotary.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"
#include "ir/ops/structural.h"

namespace ge::cuda {
namespace {

using Found = absl::StatusOr<StepKernel>;

absl::Status CheckTypes(const ir::Node& node) {
  for (const ir::Values* values : {&node.operands(), &node.results()}) {
    for (const ir::Value* value : *values) {
      if (value == nullptr) continue;
      if (StoredType(value->type.dtype).empty()) {
        return Unimplemented("there are no kernels for ", value->type.dtype);
      }
      if (!value->type.shape) return Unimplemented("a rank is unknown");
      if (value->type.storage) {
        return Unimplemented("there are no kernels for packed layouts");
      }
    }
  }
  return absl::OkStatus();
}

// Kernels convert to the 16-bit floats by way of float32, so a cast from a
// wider type may round twice.
bool RoundsTwice(DataType from, DataType to) {
  if (to == DT_FLOAT16) return from == DT_DOUBLE;
  return to == DT_BF16 && from != DT_FLOAT && ElementSize(from) > 2;
}

StepKernel ForLayer(const ir::Op& base, bool depthwise) {
  if (base.As<ir::MatMul>()) return {"cublaslt", WriteProduct};
  if (base.As<ir::BlockQuantizedMatMul>())
    return {"packed", WritePackedProduct};
  if (!base.As<ir::Conv>()) return {"pool", WriteWindow};
  return depthwise ? StepKernel{"depthwise", WriteWindow}
                   : StepKernel{"cudnn", WriteConvolution};
}

absl::Status CheckNorm(const ir::Node& node, int64_t axis) {
  const ir::Dims& shape = *node.operand(0)->type.shape;
  const auto row =
      std::span(shape).subspan(ir::FromStart(axis, std::ssize(shape)));
  for (const ir::Value* factor : {node.operand(1), node.operand(2)}) {
    if (factor == nullptr) continue;
    const ir::Dims& given = *factor->type.shape;
    if (!std::ranges::equal(given, row)) {
      return Unimplemented("the scale and bias must have the shape of a row");
    }
  }
  return absl::OkStatus();
}

absl::Status CheckAttention(const ir::Node& node, const ir::Attention& op) {
  // Without a cache, products are the better way for a head that no tile holds.
  const bool has_lengths = node.operand(ir::Attention::kLengths) != nullptr;
  const int64_t most = has_lengths ? kMaxHeadWidth : kMaxTiledHeadWidth;
  const auto fits = [&](const ir::Value* value) {
    const int64_t width =
        value->type.dim(-1).value() / std::max<int64_t>(op.heads, 1);
    return width > 0 && width <= most;
  };
  if (op.literal && (op.causal || op.window > 0 || has_lengths)) {
    return Unimplemented("the bare formula takes only a mask");
  }
  if (!fits(node.operand(0)) || !fits(node.result())) {
    return Unimplemented("heads must have a fixed width of at most ", most);
  }
  return absl::OkStatus();
}

// Whether the kernel for `node` computes in float32 alone.
bool LacksFloat64(const ir::Node& node) {
  return node.Is<ir::Attention>() || node.Is<ir::BlockQuantizedMatMul>() ||
         node.Is<engine::WriteCache>() || node.Is<engine::ChooseToken>();
}

absl::Status CheckResize(const ir::Node& node, const ir::Resize& op) {
  if (op.coordinates == ir::Resize::Coordinates::kRegion) {
    return Unimplemented("there is no kernel for resizing a region");
  }
  if (op.mode != ir::Interpolation::kNearest &&
      !IsFloat(node.result()->type.dtype)) {
    return Unimplemented("there is no kernel for interpolating bytes");
  }
  if (node.operand(2) != nullptr) {
    const auto scales = ir::emit::ConstantNumbers(node.operand(2));
    const auto is_usable = [](double s) { return s > 0 && std::isfinite(s); };
    if (!scales || !std::ranges::all_of(*scales, is_usable)) {
      return Unimplemented("the scales must be positive constants");
    }
  }
  return absl::OkStatus();
}

// The kernel for nodes of `op`, if they pass CheckNode().
std::optional<StepKernel> ForOp(const ir::Op& op) {
  if (op.As<ir::Fused>() || SweepTakes(op)) {
    return StepKernel{"sweep", IsView(op) ? WriteView : WriteGroup};
  }
  if (op.As<ir::Split>()) return StepKernel{"copy", WriteView};
  if (IsView(op)) return StepKernel{"view", WriteView};
  if (op.As<ir::Concat>()) return StepKernel{"copy", WriteConcat};
  if (op.As<ir::Assert>()) return StepKernel{"check", WriteAssert};
  if (op.As<ir::AppendCache>() || op.As<ir::TrimCache>()) {
    return StepKernel{"copy", WriteCacheCopy};
  }
  if (op.As<engine::WriteCache>())
    return StepKernel{"in_place", WriteCacheInPlace};
  if (op.As<engine::ChooseToken>())
    return StepKernel{"sample", WriteChooseToken};
  if (op.As<ir::BlockQuantizedGather>())
    return StepKernel{"packed", WritePackedGather};
  if (op.As<ir::Rotary>()) return StepKernel{"rows", WriteRotary};
  if (op.As<ir::Pad>()) return StepKernel{"pad", WritePad};
  if (op.As<ir::Iota>()) return StepKernel{"iota", WriteIota};
  if (op.As<ir::Gather>()) return StepKernel{"gather", WriteGather};
  if (op.As<ir::GatherND>()) return StepKernel{"gather", WriteGatherND};
  if (op.As<ir::GatherElements>())
    return StepKernel{"gather", WriteGatherElements};
  if (op.As<ir::Resize>()) return StepKernel{"resize", WriteResize};
  if (op.As<ir::LayerNorm>() || op.As<ir::RmsNorm>())
    return StepKernel{"rows", WriteNorm};
  if (op.As<ir::Attention>()) return StepKernel{"tiled", WriteAttention};
  if (op.As<ir::Softmax>()) return StepKernel{"rows", WriteSoftmax};
  if (op.As<ir::MatMul>() || op.As<ir::BlockQuantizedMatMul>() ||
      op.As<ir::Conv>() || op.As<ir::MaxPool>() || op.As<ir::AveragePool>()) {
    return StepKernel{"layer", nullptr};
  }
  return std::nullopt;
}

absl::Status NoKernel(const ir::Node& node) {
  return Unimplemented("there is no kernel for ", node.op().name());
}

absl::Status CheckNode(const ir::Node& node) {
  if (node.Is<ir::Cast>() &&
      RoundsTwice(node.operand(0)->type.dtype, node.result()->type.dtype)) {
    return Unimplemented("the cast would round twice");
  }
  if (LacksFloat64(node) && node.operand(0)->type.dtype == DT_DOUBLE) {
    return Unimplemented("there is no kernel for float64");
  }
  if (node.Is<engine::WriteCache>() && node.result()->is_output()) {
    return Unimplemented("a cache cannot leave the partition that writes it");
  }
  if (const auto* op = node.As<ir::Resize>()) return CheckResize(node, *op);
  if (const auto* op = node.As<ir::LayerNorm>())
    return CheckNorm(node, op->axis);
  if (const auto* op = node.As<ir::RmsNorm>()) return CheckNorm(node, op->axis);
  if (const auto* op = node.As<ir::Attention>())
    return CheckAttention(node, *op);
  if (const auto* op = node.As<ir::Softmax>()) {
    const int64_t rank = node.result()->type.rank();
    if (ir::FromStart(op->axis, rank) != rank - 1) return NoKernel(node);
  }
  return absl::OkStatus();
}

}  // namespace

Found FindKernel(const ir::Node& node) {
  GE_RETURN_IF_ERROR(CheckTypes(node));
  if (const Layer* layer = Layer::Of(&node)) {
    return ForLayer(*layer->base(), layer->depthwise());
  }
  GE_RETURN_IF_ERROR(CheckNode(node));
  if (const std::optional<StepKernel> kernel = ForOp(node.op())) return *kernel;
  return NoKernel(node);
}

std::vector<std::string_view> KernelNames(const ir::Op& op) {
  const std::optional<StepKernel> kernel = ForOp(op);
  if (!kernel) return {};
  if (kernel->write != nullptr) return {kernel->name};
  std::vector names = {ForLayer(op, /*depthwise=*/false).name};
  if (op.As<ir::Conv>()) names.push_back(ForLayer(op, /*depthwise=*/true).name);
  return names;
}

}  // namespace ge::cuda
