#include "ir/passes/shape_utils.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "formats/cast.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shapes.h"

namespace ge::ir::passes {

bool SameShape(const ValueType& a, const ValueType& b) {
  return a.shape && b.shape && *a.shape == *b.shape;
}

Axes FromFront(Axes axes, int64_t rank) {
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  return axes;
}

std::optional<Axes> PermutationOf(const Node* node) {
  const Transpose* transpose = node ? node->As<Transpose>() : nullptr;
  if (transpose == nullptr) return std::nullopt;
  return FromFront(transpose->perm, std::ssize(transpose->perm));
}

Axes Inverse(const Axes& perm) {
  Axes inverse(perm.size());
  for (int64_t i = 0; i < std::ssize(perm); ++i) inverse[perm[i]] = i;
  return inverse;
}

std::optional<Axes> ReducedAxes(const Node& node) {
  const std::optional<Reduction> reduction = AsReduction(node.op());
  if (!reduction || node.operand(1) || !node.operand(0)->type.shape) {
    return std::nullopt;
  }
  Axes axes = FromFront(reduction->axes, node.operand(0)->type.rank());
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

Value* EmitDimensions(Rewriter& rewriter, const Dims& values,
                      const std::vector<int64_t>& shape, DataType dtype) {
  Builder& builder = rewriter.builder();
  if (const auto numbers = ToConstants(values)) {
    const auto tensor = CastTensor(MakeTensor(shape, *numbers), dtype);
    return tensor.ok() ? builder.Constant(*tensor)
                       : builder.Fail(tensor.status());
  }
  Dimensions op = {.values = values, .shape = shape, .dtype = dtype};
  Values inputs;
  for (const Dim& value : values) {
    if (value.is_unknown()) return builder.Fail(NotFound("an unknown extent"));
    for (const std::string& symbol : value.Symbols()) {
      if (std::ranges::count(op.symbols, symbol) > 0) continue;
      const Rewriter::InputAxis* source = rewriter.FindSymbol(symbol);
      if (source == nullptr) {
        return builder.Fail(NotFound("no input has the extent ", symbol));
      }
      op.symbols.push_back(symbol);
      op.axes.push_back(source->axis);
      inputs.push_back(source->input);
    }
  }
  return builder.Emit(op, inputs);
}

Value* EmitReshape(Rewriter& rewriter, Value* x, const Dims& shape) {
  if (x->type.shape == shape) return x;
  Dims target = shape;
  const auto is_open = [](const Dim& dim) { return dim.value() <= 0; };
  if (std::ranges::count_if(target, is_open) == 1) {
    Dim& rest = *std::ranges::find_if(target, is_open);
    if (rest != 0) rest = -1;
  }
  Value* result = rewriter.Emit(
      Reshape{},
      {x, EmitDimensions(rewriter, target, {std::ssize(target)}, DT_INT64)});
  if (rewriter.builder().status().ok()) result->type.shape = shape;
  return result;
}

}  // namespace ge::ir::passes
