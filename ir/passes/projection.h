#ifndef GEARSHIFT_IR_PASSES_PROJECTION_H_
#define GEARSHIFT_IR_PASSES_PROJECTION_H_

#include <optional>

#include "ir/ops/contractions.h"
#include "ir/passes/rewriter.h"

namespace ge::ir::passes {

// MatMul(x, weight) + bias, for a constant matrix and a constant vector. It
// treats every row of x alike, so the other axes may be rearranged on either
// side of it.
struct Projection {
  // The one that gives `value`, if nothing else reads the product.
  static std::optional<Projection> Of(Value* value);

  Value* Emit(Rewriter& rewriter) const;

  MatMul product;
  Value* x = nullptr;
  Value* weight = nullptr;
  Value* bias = nullptr;  // May stay null.
};

}  // namespace ge::ir::passes

#endif  // GEARSHIFT_IR_PASSES_PROJECTION_H_
