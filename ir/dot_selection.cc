#include "ir/dot_selection.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "ir/ops/opaque.h"

namespace ge::ir {
namespace {

// A value with more readers, such as a mask, would lead all over the graph.
constexpr size_t kMaxFollowedUses = 4;

bool IsFewNumbers(const Value* result) {
  const int64_t count = result->type.ElementCount().value();
  return count >= 0 && count <= kMaxTrackedElements && !result->is_output();
}

}  // namespace

std::vector<bool> FindShapeArithmetic(const Graph& graph) {
  std::vector<bool> folded(graph.id_limit());
  const auto is_shape = [&](const Value* x) {
    return x != nullptr && x->producer() && folded[x->producer()->id()];
  };
  const auto is_known = [&](const Value* x) {
    return x == nullptr || x->constant() || is_shape(x);
  };
  for (const Node& node : graph.nodes()) {
    if (node.Is<Opaque>() ||
        !std::ranges::all_of(node.results(), IsFewNumbers)) {
      continue;
    }
    folded[node.id()] = node.op().traits().kind == OpKind::kShapeQuery ||
                        (std::ranges::all_of(node.operands(), is_known) &&
                         (std::ranges::any_of(node.operands(), is_shape) ||
                          node.result()->type.elements));
  }
  return folded;
}

std::vector<bool> FindNeighbours(const Graph& graph, const Node* centre,
                                 int64_t count,
                                 const std::vector<bool>& folded) {
  std::vector<bool> shown(graph.id_limit());
  std::deque<const Node*> pending;
  const auto show = [&](const Node* node) {
    if (!node || count == 0 || shown[node->id()] || folded[node->id()]) return;
    --count;
    shown[node->id()] = true;
    pending.push_back(node);
  };
  if (centre == nullptr) {
    for (const Node& node : graph.nodes()) show(&node);
    return shown;
  }
  for (show(centre); !pending.empty(); pending.pop_front()) {
    const Node* node = pending.front();
    for (const Value* x : node->operands()) show(x ? x->producer() : nullptr);
    for (const Value* y : node->results()) {
      if (node != centre && y->uses().size() > kMaxFollowedUses) continue;
      for (const Use& use : y->uses()) show(use.node);
    }
  }
  return shown;
}

}  // namespace ge::ir
