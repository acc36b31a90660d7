#include <algorithm>
#include <optional>
#include <vector>

#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shapes.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {
namespace {

void ReplaceByElements(const Node& root, Rewriter& rewriter) {
  Values results;
  for (const Value* result : root.results()) {
    const ValueType& type = result->type;
    const auto shape = type.StaticShape();
    if (!type.is_tensor() || !shape) return;
    results.push_back(
        EmitDimensions(rewriter, *type.elements, *shape, type.dtype));
  }
  rewriter.Replace(results);
}

bool AllElements(const Node& node, bool (*test)(const Dim&)) {
  return !node.op().traits().random &&
         std::ranges::all_of(node.results(), [&](const Value* result) {
           const std::optional<Dims>& elements = result->type.elements;
           return elements && std::ranges::all_of(*elements, test);
         });
}

// Concat(Gather(Shape(y), 0), [64]) => Dimensions(input, values=[batch,64])
//
// No shape query is then left to keep y from being fused away.
void CloseExpression(Node& root, Rewriter& rewriter) {
  if (!root.Is<Dimensions>() &&
      AllElements(root, [](const Dim& dim) { return !dim.is_unknown(); })) {
    ReplaceByElements(root, rewriter);
  }
}

// Reshape(x, Dimensions([batch,64])) => Reshape(x, [-1,64])
void FixTarget(Node& root, Rewriter& rewriter) {
  if (!root.Is<Reshape>() || root.operand(1)->constant()) return;
  const std::optional<Dims>& target = root.operand(1)->type.elements;
  const std::optional<Dims>& shape = root.result()->type.shape;
  const auto is_open = [](const Dim& dim) { return dim.value() <= 0; };
  if (target && shape && std::ranges::count_if(*shape, is_open) <= 1 &&
      std::ranges::none_of(*target, &Dim::is_unknown)) {
    rewriter.Replace(EmitReshape(rewriter, root.operand(0), *shape));
  }
}

// Reduce(x, constant axes) => Reduce(x, axes=...)
void FoldReduceAxes(Node& root, Rewriter& rewriter) {
  std::optional<Reduction> reduction = AsReduction(root.op());
  if (!reduction || root.operand(1) == nullptr) return;
  const auto axes = root.operand(1)->type.StaticElements();
  if (!axes) return;
  reduction->axes = *axes;
  rewriter.Replace(
      rewriter.builder().EmitAll(MakeOp(*reduction), {root.operand(0)}));
}

// Split(x, [n, n, n]) => Split(x)
void DropEqualSizes(Node& root, Rewriter& rewriter) {
  const Split* split = root.As<Split>();
  if (split == nullptr || root.operand(1) == nullptr) return;
  const auto sizes = root.operand(1)->type.StaticElements();
  if (!sizes || sizes->empty() ||
      std::ranges::count(*sizes, sizes->front()) != split->parts) {
    return;
  }
  Value* x = root.operand(0);
  if (x->type.dim(split->axis) == Dim(sizes->front()) * split->parts) {
    rewriter.Replace(*split, {x});
  }
}

}  // namespace

// Gather(Shape(f32[batch,64]), 1) => 64
void FoldKnownElements(Node& root, Rewriter& rewriter) {
  if (AllElements(root, [](const Dim& dim) { return dim.is_constant(); })) {
    ReplaceByElements(root, rewriter);
  }
}

absl::Status ShapeArithmetic(Rewriter& rewriter) {
  return rewriter.Apply({FoldKnownElements, CloseExpression, FixTarget,
                         FoldReduceAxes, DropEqualSizes});
}

}  // namespace ge::ir::passes
