#include "engine/state/logits_head.h"

#include <algorithm>

#include "engine/kernel/kernel.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/contractions.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

// Whether `node` is elementwise or a product by a constant matrix, and reads no
// constant that has a row for each token.
bool TakesRowsOneByOne(const ir::Node& node) {
  if (const auto* fused = node.As<ir::Fused>()) {
    return std::ranges::all_of(fused->body->nodes(), TakesRowsOneByOne);
  }
  if (const auto* product = node.As<ir::MatMul>()) {
    return !product->transpose_a && node.operand(1)->constant() &&
           node.operand(1)->type.rank() == 2;
  }
  const auto has_rows = [](const ir::Value* v) {
    return v && v->constant() && v->type.rank() > 1 && v->type.dim(-2) != 1;
  };
  return node.Is<ir::BlockQuantizedMatMul>() ||
         (node.op().traits().kind == ir::OpKind::kElementwise &&
          std::ranges::none_of(node.operands(), has_rows));
}

}  // namespace

const ir::Node* FindLogitsHead(const ir::Graph& graph, const ir::Dim& tokens) {
  const auto logits =
      std::ranges::find(graph.outputs(), "logits", &ir::Output::name);
  if (logits == graph.outputs().end() || !logits->value->uses().empty()) {
    return nullptr;
  }
  const auto is_constant = [](const ir::Value* v) {
    return v == nullptr || v->constant();
  };
  const ir::Node* node = logits->value->producer();
  while (node && node->results().size() == 1 && TakesRowsOneByOne(*node)) {
    const ir::Value* x = node->operand(0);
    if (x->type.rank() != 3 || x->type.dim(1) != tokens ||
        !std::all_of(node->operands().begin() + 1, node->operands().end(),
                     is_constant)) {
      return nullptr;
    }
    if (AnchorOf(*node).op().traits().kind == ir::OpKind::kContraction) {
      return node;
    }
    node = x->sole_consumer() ? x->producer() : nullptr;
  }
  return nullptr;
}

}  // namespace ge::engine
