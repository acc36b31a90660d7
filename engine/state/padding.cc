#include "engine/state/padding.h"

#include <algorithm>
#include <vector>

#include "engine/runtime/stage.h"
#include "ir/builder.h"
#include "ir/ops/attention.h"
#include "ir/ops/movement.h"
#include "ir/ops/positional.h"
#include "ir/ops/shapes.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

ir::Dims ExtentsBesidesOnes(const ir::ValueType& type) {
  ir::Dims dims = type.shape.value_or(ir::Dims(1));
  std::erase(dims, ir::Dim(1));
  return dims;
}

bool IsPadded(const ir::Value* value, const ir::Dim& symbol) {
  return value != nullptr && Mentions(value->type, symbol);
}

bool KeepsPaddingApart(const ir::Node& node, const ir::Dim& symbol);

// A fused group's own types have other symbols, so they are inferred again.
bool BodyKeepsPaddingApart(const ir::Node& node, const ir::Dim& symbol) {
  ir::Graph body;
  ir::Values inputs;
  for (const ir::Value* operand : node.operands()) {
    inputs.push_back(body.AddInput("", operand->type));
  }
  ir::Builder builder(body);
  builder.Inline(*node.As<ir::Fused>()->body, inputs);
  return builder.status().ok() &&
         std::ranges::all_of(body.nodes(), [&](const ir::Node& member) {
           return KeepsPaddingApart(member, symbol);
         });
}

bool KeepsPaddingApart(const ir::Node& node, const ir::Dim& symbol) {
  const auto is_padded = [&](const ir::Value* v) {
    return IsPadded(v, symbol);
  };
  if (std::ranges::none_of(node.operands(), is_padded) || IsShapeQuery(node))
    return true;
  if (node.Is<ir::Fused>()) return BodyKeepsPaddingApart(node, symbol);
  const ir::ValueType& x = node.operand(0)->type;
  if (node.Is<ir::Attention>()) {
    return node.operand(ir::Attention::kLengths) != nullptr &&
           std::none_of(node.operands().begin(), node.operands().begin() + 3,
                        is_padded);
  }
  if (node.Is<ir::Gather>()) return !is_padded(node.operand(0));
  if (const auto* slice = node.As<ir::Slice>()) {
    return std::ranges::none_of(slice->axes, [&](int64_t axis) {
      return Mentions(x.dim(axis), symbol);
    });
  }
  if (node.op().traits().kind == ir::OpKind::kView) {
    return ExtentsBesidesOnes(x) == ExtentsBesidesOnes(node.result()->type);
  }
  return node.op().traits().kind == ir::OpKind::kElementwise ||
         node.Is<ir::Transpose>() || node.Is<ir::Expand>();
}

// Whether a use of an extent only says how long to make an axis.
bool OnlySizes(const ir::Use& use) {
  const ir::Node& node = *use.node;
  return IsShapeOperand(node, use.index) &&
         (node.Is<ir::Iota>() || node.Is<ir::Range>() ||
          node.Is<ir::Expand>() || node.Is<ir::Reshape>());
}

}  // namespace

bool Mentions(const ir::Dim& dim, const ir::Dim& symbol) {
  return std::ranges::count(dim.Symbols(), *symbol.symbol()) > 0;
}

bool Mentions(const ir::ValueType& type, const ir::Dim& symbol) {
  return type.shape && std::ranges::any_of(*type.shape, [&](const ir::Dim& d) {
           return Mentions(d, symbol);
         });
}

bool CanPad(const ir::Graph& graph, const ir::Value& ruler) {
  const ir::Dim symbol = ruler.type.dim(0);
  for (const ir::Use& use : ruler.uses()) {
    const ir::Value& extents = *use.node->result();
    if (extents.is_output() ||
        !std::ranges::all_of(extents.uses(), OnlySizes)) {
      return false;
    }
  }
  const auto is_padded = [&](const ir::Output& output) {
    return IsPadded(output.value, symbol);
  };
  // An extent that is not known might be a padded one.
  const auto is_vague = [](const ir::Value* value) {
    return !value->type.shape ||
           std::ranges::any_of(*value->type.shape, &ir::Dim::is_unknown);
  };
  return std::ranges::none_of(graph.outputs(), is_padded) &&
         std::ranges::all_of(graph.nodes(), [&](const ir::Node& node) {
           return std::ranges::none_of(node.results(), is_vague) &&
                  KeepsPaddingApart(node, symbol);
         });
}

}  // namespace ge::engine
