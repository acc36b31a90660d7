#include <numbers>

#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/passes.h"

namespace ge::ir::passes {
namespace {

constexpr double kSqrt2 = std::numbers::sqrt2;
constexpr double kScale = Gelu::kTanhScale;
constexpr double kCubic = Gelu::kTanhCubic;

// Erf(x / sqrt(2))
bool MatchErfGate(Value* gate, Value* x, Rewriter& rewriter) {
  return rewriter.Match(
      gate,
      Is<Erf>({OneOf({Is<Div>({&x, kSqrt2}), Is<Mul>({&x, 1 / kSqrt2})})}));
}

// Tanh(s * (x + c * x^3)) or Tanh(x * s * (1 + c * x * x))
bool MatchTanhGate(Value* gate, Value* x, Rewriter& rewriter) {
  Value* term = nullptr;
  if (rewriter.Match(gate,
                     Is<Tanh>({Is<Mul>({kScale, Is<Add>({&x, &term})})}))) {
    return rewriter.Match(
        term, OneOf({Is<Mul>({kCubic, Is<Pow>({&x, 3.0})}),
                     Is<Mul>({kCubic, Is<Mul>({Is<Mul>({&x, &x}), &x})}),
                     Is<Mul>({Is<Mul>({Is<Mul>({kCubic, &x}), &x}), &x})}));
  }
  return rewriter.Match(gate, Is<Tanh>({Is<Mul>({Is<Mul>({&x, kScale}),
                                                 Is<Add>({1.0, &term})})})) &&
         rewriter.Match(term, OneOf({Is<Mul>({Is<Mul>({kCubic, &x}), &x}),
                                     Is<Mul>({kCubic, Is<Mul>({&x, &x})})}));
}

// 0.5 * x * (1 + gate(x)), multiplied in any order => Gelu(x)
void RecognizeGelu(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Value* gate = nullptr;
  const auto is_product_with = [&](const Pattern& sum) {
    return rewriter.Match(root, OneOf({Is<Mul>({Is<Mul>({&x, sum}), 0.5}),
                                       Is<Mul>({Is<Mul>({&x, 0.5}), sum}),
                                       Is<Mul>({Is<Mul>({sum, 0.5}), &x})}));
  };
  if (!root.Is<Mul>() ||
      !is_product_with(
          Is<Add>({OneOf({Is<Erf>(), Is<Tanh>()}).As(&gate), 1.0}))) {
    return;
  }
  if (MatchErfGate(gate, x, rewriter)) {
    rewriter.Collapse(Gelu{}, {x});
  } else if (MatchTanhGate(gate, x, rewriter)) {
    rewriter.Collapse(Gelu{.approximate = true}, {x});
  }
}

// x * Sigmoid(x) => Silu(x)
void RecognizeSilu(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  if (rewriter.Match(root, Is<Mul>({&x, Is<Sigmoid>({&x})}))) {
    rewriter.Collapse(Silu{}, {x});
  }
}

// Clip(x + 3, 0, 6) / 6 => HardSigmoid(x), and times x => HardSwish(x)
void RecognizeSixths(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Value* whole = nullptr;
  Node* clip = nullptr;
  if (!rewriter.Match(
          root, OneOf({Is<Div>({&whole, 6.0}), Is<Mul>({&whole, 1.0 / 6})}))) {
    return;
  }
  const auto is_made_of = [&](const Pattern& gate) {
    return rewriter.Match(whole, OneOf({gate, Is<Mul>({&x, gate})}));
  };
  if (!is_made_of(Is<Clip>({Is<Add>({&x, 3.0})}, &clip)) ||
      clip->As<Clip>()->min != 0 || clip->As<Clip>()->max != 6) {
    return;
  }
  if (whole == clip->result()) {
    rewriter.Collapse(HardSigmoid{}, {x});
  } else {
    rewriter.Collapse(HardSwish{}, {x});
  }
}

// x * HardSigmoid(x) => HardSwish(x)
void RecognizeHardSwish(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Node* node = nullptr;
  if (!rewriter.Match(root, Is<Mul>({&x, Is<HardSigmoid>({&x}, &node)})))
    return;
  const HardSigmoid& gate = *node->As<HardSigmoid>();
  if (IsRounded(gate.slope, 1.0 / 6, x->type.dtype) && gate.offset == 0.5) {
    rewriter.Collapse(HardSwish{}, {x});
  }
}

}  // namespace

absl::Status RecognizeActivations(Rewriter& rewriter) {
  return rewriter.Apply(
      {RecognizeGelu, RecognizeSilu, RecognizeSixths, RecognizeHardSwish});
}

}  // namespace ge::ir::passes
