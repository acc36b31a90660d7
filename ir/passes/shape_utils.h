#ifndef GEARSHIFT_IR_PASSES_SHAPE_UTILS_H_
#define GEARSHIFT_IR_PASSES_SHAPE_UTILS_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/passes/rewriter.h"

// What rules need to know about shapes and axes, and how they emit new shapes.
namespace ge::ir::passes {

using Axes = std::vector<int64_t>;

// Whether the shapes are equal whatever the symbols are.
bool SameShape(const ValueType& a, const ValueType& b);

inline bool IsKind(const Node* node, OpKind kind) {
  return node != nullptr && node->op().traits().kind == kind;
}

// `axes` counted from the front, in the order given.
Axes FromFront(Axes axes, int64_t rank);
// The permutation of a Transpose node, counted from the front. Nothing for any
// other node, or for null.
std::optional<Axes> PermutationOf(const Node* node);
Axes Inverse(const Axes& perm);
// The sorted axes of a reduction, if they are an attribute and the rank of its
// operand is known.
std::optional<Axes> ReducedAxes(const Node& node);

// A tensor of `values`: a constant, or a Dimensions node on the graph's inputs.
// The builder fails if some value cannot be computed from those.
Value* EmitDimensions(Rewriter& rewriter, const Dims& values,
                      const std::vector<int64_t>& shape, DataType dtype);
// x with that shape; x itself if it has it already. Fails as the above does.
Value* EmitReshape(Rewriter& rewriter, Value* x, const Dims& shape);

}  // namespace ge::ir::passes

#endif  // GEARSHIFT_IR_PASSES_SHAPE_UTILS_H_
