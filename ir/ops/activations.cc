#include "ir/ops/activations.h"

#include <numbers>

#include "ir/emit.h"
#include "ir/ops/elementwise_rules.h"
#include "ir/ops/op_adapter.h"

namespace ge::ir {

Value* Gelu::Decompose(Builder& b, const Values& in) const {
  Value* x = emit::Widen(b, in[0]);
  Value* signed_share = nullptr;
  if (approximate) {
    Value* cube = emit::Mul(b, emit::Mul(b, x, x), x);
    Value* cubic = emit::Add(b, x, emit::Mul(b, cube, kTanhCubic));
    signed_share = b.Emit(Tanh{}, {emit::Mul(b, cubic, kTanhScale)});
  } else {
    signed_share = b.Emit(Erf{}, {emit::Mul(b, x, 1 / std::numbers::sqrt2)});
  }
  Value* y = emit::Mul(b, emit::Mul(b, x, 0.5), emit::Add(b, signed_share, 1));
  return emit::Cast(b, y, in[0]->type.dtype);
}

void AddActivationOps(OpDefinitions& ops) {
  AddOpsWithRules<ElementwiseRules<>, Clip, Gelu, HardSigmoid, HardSwish,
                  LeakyRelu, Relu, Sigmoid, Silu, Softplus>(ops);
}

}  // namespace ge::ir
