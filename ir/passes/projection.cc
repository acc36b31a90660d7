#include "ir/passes/projection.h"

#include <optional>

#include "ir/ops/elementwise.h"

namespace ge::ir::passes {

std::optional<Projection> Projection::Of(Value* value) {
  Projection found;
  Node* node = nullptr;
  const auto is_made_of = [&](const Pattern& product) {
    return Matches(value, OneOf({product, Is<Add>({product, &found.bias})}));
  };
  if (!is_made_of(Is<MatMul>({&found.x, &found.weight}, &node))) {
    return std::nullopt;
  }
  found.product = *node->As<MatMul>();
  if (found.product.transpose_a || found.x->type.rank() < 2 ||
      !found.weight->constant() || found.weight->type.rank() != 2) {
    return std::nullopt;
  }
  if (found.bias != nullptr &&
      (!found.bias->constant() || !node->result()->sole_consumer() ||
       found.bias->type.shape != Dims{node->result()->type.dim(-1)})) {
    return std::nullopt;
  }
  return found;
}

Value* Projection::Emit(Rewriter& rewriter) const {
  Value* result = rewriter.Emit(product, {x, weight});
  return bias ? rewriter.Emit(Add{}, {result, bias}) : result;
}

}  // namespace ge::ir::passes
