#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/shape_rules.h"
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

// Replaces the most operands at one end of `parts` that one of the Concats in
// `earlier` has joined along `axis`. Returns whether there was one.
bool ReuseConcat(Values& parts, bool at_front, int64_t axis,
                 const std::set<size_t>& earlier) {
  const auto end_of_parts = [&](size_t length) {
    return at_front ? std::span(parts).first(length)
                    : std::span(parts).last(length);
  };
  const Node* longest = nullptr;
  size_t length = 1;
  for (const Use& use : end_of_parts(1)[0]->uses()) {
    const Node& node = *use.node;
    const size_t count = node.operands().size();
    if (count > length && count < parts.size() && earlier.contains(node.id()) &&
        FromStart(node.As<Concat>()->axis, node.result()->type.rank()) ==
            axis &&
        std::ranges::equal(node.operands(), end_of_parts(count))) {
      longest = &node;
      length = count;
    }
  }
  if (longest == nullptr) return false;
  const auto first = at_front ? parts.begin() : parts.end() - length;
  *first = longest->result();
  parts.erase(first + 1, first + length);
  return true;
}

// Concat(a, b, c) => Concat(Concat(a, b), c), if the inner one is computed
// anyway; and the same at the other end. Each can then lie in the memory of the
// next, so a concatenation that keeps growing is written only once. `earlier`
// collects the ids of the Concats that come before the root.
void ExtendConcat(Node& root, Rewriter& rewriter, std::set<size_t>& earlier) {
  const Concat* concat = root.As<Concat>();
  if (concat == nullptr) return;
  const ValueType& type = root.result()->type;
  if (!type.shape || type.elements) return;
  const int64_t axis = FromStart(concat->axis, type.rank());
  Values parts = root.operands();
  while (ReuseConcat(parts, /*at_front=*/true, axis, earlier) ||
         ReuseConcat(parts, /*at_front=*/false, axis, earlier)) {
  }
  if (parts != root.operands()) return rewriter.Replace(*concat, parts);
  earlier.insert(root.id());
}

// ScatterElements(x, Expand(i), updates) => ScatterElements(x, i, updates),
// which broadcasts the indices itself.
void BroadcastScatterIndices(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Value* narrow = nullptr;
  if (!rewriter.Match(root, Is<ScatterElements>({&x, Is<Expand>({&narrow})})) ||
      !SameShape(root.operand(1)->type, root.operand(2)->type)) {
    return;
  }
  ScatterElements scatter = *root.As<ScatterElements>();
  scatter.broadcast = true;
  rewriter.Replace(scatter, {x, narrow, root.operand(2)});
}

// GatherElements(x, Expand(i)) => Gather or GatherND, where each index picks a
// whole slice of x.
void GatherWholeSlices(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Value* narrow = nullptr;
  if (!rewriter.Match(root, Is<GatherElements>({&x, Is<Expand>({&narrow})})))
    return;
  const ValueType& picked = root.result()->type;
  const int64_t rank = picked.rank();
  if (!x->type.shape || !narrow->type.shape) return;
  const int64_t axis = FromStart(root.As<GatherElements>()->axis, rank);
  Dims dims = *narrow->type.shape;
  dims.insert(dims.begin(), rank - dims.size(), 1);
  const auto same = [](const Dim& a, const Dim& b) { return a - b == 0; };
  bool is_shared = true;   // All batches have the same indices.
  bool is_batched = true;  // Each has its own.
  for (int64_t i = 0; i < rank; ++i) {
    if (!same(picked.dim(i), i == axis ? dims[i] : x->type.dim(i))) return;
    if (i > axis && dims[i] != 1) return;
    if (i >= axis) continue;
    is_shared &= dims[i] == 1;
    is_batched &= same(dims[i], picked.dim(i));
  }
  if (!is_shared && !is_batched) return;
  Builder& b = rewriter.builder();
  if (is_shared) {
    return rewriter.Replace(Gather{axis}, {x, emit::Reshape(b, narrow, {-1})});
  }
  Value* indices = emit::Unsqueeze(
      b, narrow, emit::AxisRange(0, rank - narrow->type.rank()));
  indices = emit::Squeeze(b, indices, emit::AxisRange(axis + 1, rank));
  indices = emit::Unsqueeze(b, indices, {axis + 1});
  rewriter.Replace(GatherND{axis}, {x, indices});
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
  std::set<size_t> concats;
  const auto extend_concat = [&](Node& root, Rewriter& r) {
    ExtendConcat(root, r, concats);
  };
  return rewriter.Apply({DropIdentity, DropEmptyParts, extend_concat,
                         MergeRearrangements, MergeAlike, DropExpand,
                         DelayExpand, BroadcastScatterIndices,
                         GatherWholeSlices});
}

}  // namespace ge::ir::passes
