#include "engine/cuda/stored_types.h"

#include <algorithm>
#include <ranges>

#include "engine/cuda/kernels.h"
#include "engine/cuda/layer.h"
#include "engine/kernel/write_cache.h"
#include "ir/ops/attention.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/cache.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/shape_rules.h"

namespace ge::cuda {
namespace {

// Whether the result of a node with narrow operands is narrow too. A bare
// product of declared 16-bit floats may be scaled back into their range, as in
// ONNX's Gemm.
bool HasNarrowResult(const ir::Node& node) {
  const Layer* layer = Layer::Of(&node);
  return !layer || layer->on_images() || node.operand(Layer::kBias) ||
         node.operand(Layer::kResidual) ||
         node.result()->type.dtype == DT_FLOAT;
}

class TypeChooser {
 public:
  TypeChooser(const ir::Graph& graph, const Settings& settings)
      : graph_(graph),
        settings_(settings),
        types_(graph.id_limit(), DT_UNDEFINED) {}

  std::vector<DataType> Choose() && {
    for (const ir::Node& node : std::views::reverse(graph_.nodes())) {
      NarrowAround(node);
    }
    for (const ir::Node& node : graph_.nodes()) {
      for (const ir::Value* operand : node.operands()) {
        if (operand && !IsChosen(operand)) Set(operand, operand->type.dtype);
      }
      for (const ir::Value* result : node.results()) {
        if (!IsChosen(result)) Set(result, TypeOfResult(node, *result));
      }
    }
    return std::move(types_);
  }

 private:
  bool IsChosen(const ir::Value* value) const {
    return types_[value->id()] != DT_UNDEFINED;
  }
  void Set(const ir::Value* value, DataType dtype) {
    const bool is_border = value->is_input() || value->is_output();
    types_[value->id()] = is_border ? value->type.dtype : dtype;
  }
  void Narrow(const ir::Value* value) {
    if (value == nullptr) return;
    const DataType declared = value->type.dtype;
    Set(value, declared == DT_FLOAT ? settings_.product_type : declared);
  }

  void NarrowAround(const ir::Node& node) {
    const size_t count = NarrowOperands(node, settings_);
    if (count > 0 && HasNarrowResult(node)) Narrow(node.result());
    for (size_t i = 0; i < count; ++i) Narrow(node.operand(i));
    // Packed weights are read as bytes.
    const Layer* layer = Layer::Of(&node);
    if (node.Is<ir::BlockQuantizedGather>() ||
        (layer && layer->base()->As<ir::BlockQuantizedMatMul>())) {
      Narrow(node.operand(1));
    }
    // A view needs no copy only if both sides have one type.
    const auto is_narrow = [&](const ir::Value* value) {
      return ir::IsHalf(types_[value->id()]);
    };
    if (IsView(node.op()) && std::ranges::all_of(node.results(), is_narrow) &&
        (node.operand(0)->sole_consumer() ||
         node.op().traits().kind == ir::OpKind::kView)) {
      Narrow(node.operand(0));
    }
  }

  DataType TypeOfResult(const ir::Node& node, const ir::Value& result) const {
    const ir::OpKind kind = node.op().traits().kind;
    if (IsView(node.op()) || node.Is<engine::WriteCache>()) {
      return types_[node.operand(0)->id()];
    }
    const DataType declared = result.type.dtype;
    if (!ir::IsHalf(declared)) return declared;
    // Moving or casting loses nothing more, so a table stays 16 bits wide.
    const auto* cast = node.As<ir::Cast>();
    const bool only_moves = kind == ir::OpKind::kInjective ||
                            node.Is<ir::AppendCache>() ||
                            node.Is<ir::TrimCache>();
    const auto is_wide = [&](const ir::Value* operand) {
      return operand && types_[operand->id()] == DT_FLOAT;
    };
    const bool is_exact =
        (cast && !cast->relaxed) ||
        (only_moves && std::ranges::none_of(node.operands(), is_wide));
    return is_exact ? declared : DT_FLOAT;
  }

  const ir::Graph& graph_;
  const Settings& settings_;
  std::vector<DataType> types_;
};

}  // namespace

size_t NarrowOperands(const ir::Node& node, const Settings& settings) {
  const DataType dtype = node.result()->type.dtype;
  if (!ir::IsHalf(dtype == DT_FLOAT ? settings.product_type : dtype)) return 0;
  // Attention converts a cache as it reads it.
  if (node.Is<ir::Attention>()) {
    return node.operand(ir::Attention::kLengths) ? 1 : 3;
  }
  const Layer* layer = Layer::Of(&node);
  const bool uses_tensor_cores = layer && node.operand(1) &&
                                 !layer->base()->As<ir::BlockQuantizedMatMul>();
  return uses_tensor_cores ? node.operands().size() : 0;
}

std::vector<DataType> StoredTypes(const ir::Graph& graph,
                                  const Settings& settings) {
  return TypeChooser(graph, settings).Choose();
}

}  // namespace ge::cuda
