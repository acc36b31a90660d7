#include <algorithm>
#include <optional>
#include <vector>

#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/movement.h"
#include "ir/ops/shapes.h"
#include "ir/passes/passes.h"
#include "ir/passes/rearrangement.h"

// Removes copies of elements that change nothing, or that cancel.
namespace ge::ir::passes {
namespace {

constexpr int kMaxChainLength = 8;

bool AllAre(const Value* list, int64_t number) {
  const std::optional<Dims>& elements = list->type.elements;
  return elements &&
         std::ranges::count(*elements, Dim(number)) == std::ssize(*elements);
}

bool IsIdentity(const Node& node) {
  if (const auto perm = PermutationOf(&node))
    return std::ranges::is_sorted(*perm);
  if (const auto axes = ReducedAxes(node)) return axes->empty();
  if (const auto* split = node.As<Split>()) return split->parts == 1;
  if (node.Is<Concat>()) return node.operands().size() == 1;
  if (node.Is<Pad>()) return AllAre(node.operand(1), 0);
  const bool keeps_order =
      IsKind(&node, OpKind::kView) || node.Is<Expand>() ||
      (node.Is<Slice>() && (!node.operand(3) || AllAre(node.operand(3), 1)));
  return keeps_order && SameShape(node.operand(0)->type, node.result()->type);
}

// A full Slice, a Pad by nothing, a Reshape to the same shape, ... of x => x
void DropIdentity(Node& root, Rewriter& rewriter) {
  if (IsIdentity(root)) rewriter.Replace(root.operand(0));
}

// Concat(a, empty, b) => Concat(a, b)
void DropEmptyParts(Node& root, Rewriter& rewriter) {
  const Concat* concat = root.As<Concat>();
  if (concat == nullptr) return;
  Values parts = root.operands();
  const size_t dropped = std::erase_if(parts, [&](const Value* part) {
    return part->type.dim(concat->axis) == 0;
  });
  if (dropped > 0 && !parts.empty()) rewriter.Replace(*concat, parts);
}

// x + Expand(y) => x + y, where broadcasting gives the same shape anyway.
void DropExpand(Node& root, Rewriter& rewriter) {
  if (!IsKind(&root, OpKind::kElementwise)) return;
  for (size_t i = 0; i < root.operands().size(); ++i) {
    Value* narrow = nullptr;
    if (!Matches(root.operand(i), Is<Expand>({&narrow}))) continue;
    Values operands = root.operands();
    operands[i] = narrow;
    const auto types = InferOp(root.op(), Operands(TypesOf(operands)));
    if (types.ok() && SameShape(types->front(), root.result()->type)) {
      rewriter.Replace(rewriter.builder().EmitAll(root.shared_op(), operands));
      return;
    }
  }
}

// f(Expand(x, shape), scalars) => Expand(f(x, scalars), shape)
void DelayExpand(Node& root, Rewriter& rewriter) {
  if (!IsKind(&root, OpKind::kElementwise)) return;
  Values operands = root.operands();
  Node* expand = nullptr;
  for (Value*& operand : operands) {
    Value* narrow = nullptr;
    if (Matches(operand, Is<Expand>({&narrow}, &expand))) {
      operand = narrow;
    } else if (operand && operand->type.ElementCount() != 1) {
      return;
    }
  }
  if (expand == nullptr) return;
  Value* small = rewriter.builder().EmitAll(root.shared_op(), operands)[0];
  rewriter.Replace(Expand{}, {small, expand->operand(1)});
}

// The two merges that need no extents:
// Reshape(view(x), shape) => Reshape(x, shape)
// Transpose(Transpose(x, p), q) => Transpose(x, r), where r[i] = p[q[i]]
void MergeAlike(Node& root, Rewriter& rewriter) {
  if (!IsRearranging(&root)) return;
  const Node* inner = root.operand(0)->producer();
  if (root.Is<Reshape>() && IsKind(inner, OpKind::kView)) {
    rewriter.Replace(Reshape{}, {inner->operand(0), root.operand(1)});
    return;
  }
  const std::optional<Axes> p = PermutationOf(inner);
  std::optional<Axes> q = PermutationOf(&root);
  if (!p || !q) return;
  for (int64_t& axis : *q) axis = (*p)[axis];
  rewriter.Replace(emit::Transpose(rewriter.builder(), inner->operand(0), *q));
}

// The costs of the last 1, 2, ... nodes of the chain that ends in `root`. A
// chain takes in a shared transpose only if another pays for the new one.
std::vector<int> ChainCosts(const Node& root) {
  std::vector<int> costs;
  bool is_private = true;
  bool frees_transpose = false;
  for (const Node* node = &root;
       IsRearranging(node) && costs.size() < kMaxChainLength;
       node = node->operand(0)->producer()) {
    const bool transposes = node->Is<Transpose>();
    if (transposes && !is_private && !frees_transpose) break;
    frees_transpose |= transposes;
    costs.push_back((costs.empty() ? 0 : costs.back()) + (transposes ? 2 : 1));
    is_private &= node->operand(0)->sole_consumer() != nullptr;
  }
  return costs;
}

}  // namespace

// A chain of views and transposes => the cheapest one that does the same.
void MergeRearrangements(Node& root, Rewriter& rewriter) {
  if (!IsRearranging(&root)) return;
  const std::vector<int> costs = ChainCosts(root);
  for (int length = static_cast<int>(costs.size()); length > 0; --length) {
    const auto chain = Rearrangement::OfChain(root.result(), length);
    if (chain && chain->Cost() < costs[length - 1]) {
      rewriter.Replace(chain->Emit(rewriter));
      return;
    }
  }
}

absl::Status SimplifyMovement(Rewriter& rewriter) {
  return rewriter.Apply({DropIdentity, DropEmptyParts, MergeRearrangements,
                         MergeAlike, DropExpand, DelayExpand});
}

}  // namespace ge::ir::passes
