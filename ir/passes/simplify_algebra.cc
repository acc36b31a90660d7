#include <cmath>
#include <optional>

#include "ir/emit.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

// Identities of elementwise ops. Each holds for NaN and infinities too, so that
// x * 0 and x - x stay as they are.
namespace ge::ir::passes {
namespace {

// x * 1, x / 1, Pow(x, 1), x - 0, x + -0, And(x, true), Or(x, false) => x
void DropNeutralOperand(Node& root, Rewriter& rewriter) {
  if (!IsKind(&root, OpKind::kElementwise)) return;
  const DataType dtype = root.result()->type.dtype;
  Value* x = nullptr;
  double c = 0;
  bool is_neutral = false;
  if (rewriter.Match(root, OneOf({Is<Mul>({&x, &c}), Is<Div>({&x, &c}),
                                  Is<Pow>({&x, &c})}))) {
    is_neutral = c == 1;
  } else if (rewriter.Match(root, Is<And>({&x, &c}))) {
    is_neutral = c == 1 && dtype == DT_BOOL;
  } else if (rewriter.Match(root, OneOf({Is<Add>({&x, &c}), Is<Sub>({&x, &c}),
                                         Is<Or>({&x, &c})}))) {
    // Adding +0 turns -0 into +0, which a division would show.
    is_neutral =
        c == 0 && (!IsFloat(dtype) || std::signbit(c) == root.Is<Add>());
  }
  if (is_neutral) rewriter.Replace(x);
}

// Neg(Neg(x)), Not(Not(x)) => x
void DropDoubleNegation(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  if (rewriter.Match(
          root, OneOf({Is<Neg>({Is<Neg>({&x})}), Is<Not>({Is<Not>({&x})})}))) {
    rewriter.Replace(x);
  }
}

// Where(true, a, b) => a, and Where(Not(c), a, b) => Where(c, b, a)
void SimplifyWhere(Node& root, Rewriter& rewriter) {
  if (!root.Is<Where>()) return;
  Value* condition = nullptr;
  if (rewriter.Match(root.operand(0), Is<Not>({&condition}))) {
    rewriter.Replace(Where{}, {condition, root.operand(2), root.operand(1)});
  } else if (const auto holds = ScalarOf(root.operand(0))) {
    Value* chosen = root.operand(*holds != 0 ? 1 : 2);
    if (SameShape(chosen->type, root.result()->type)) rewriter.Replace(chosen);
  }
}

// Pow(x, 2) => x * x, Pow(x, 3) => x * x * x, Pow(x, -1) => 1 / x
//
// Pow(x, 0.5) is not Sqrt(x) at -0 and at -inf.
void ExpandPower(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  double exponent = 0;
  if (!rewriter.Match(root, Is<Pow>({&x, &exponent}))) return;
  const bool is_wide = x->type.dtype == DT_FLOAT || x->type.dtype == DT_DOUBLE;
  if (exponent == 2) {
    rewriter.Replace(Mul{}, {x, x});
  } else if (exponent == 3 && is_wide) {
    rewriter.Replace(Mul{}, {rewriter.Emit(Mul{}, {x, x}), x});
  } else if (exponent == -1 && is_wide) {
    rewriter.Replace(emit::Div(rewriter.builder(), 1.0, x));
  }
}

// Whether `to` holds every value of `from`, as the same kind of number.
bool IsLossless(DataType from, DataType to) {
  const bool to_wide_float = to == DT_FLOAT || to == DT_DOUBLE;
  const bool widens = BitWidth(to) > BitWidth(from);
  if (from == DT_BOOL) return to_wide_float || (IsInteger(to) && widens);
  if (IsFloat(from)) return to_wide_float && widens;
  return IsInteger(from) && IsInteger(to) && widens &&
         (IsUnsigned(from) || !IsUnsigned(to));
}

// Cast(x) to its own type => x, and Cast(lossless Cast(x)) => Cast(x)
void SimplifyCast(Node& root, Rewriter& rewriter) {
  const Cast* cast = root.As<Cast>();
  if (cast == nullptr) return;
  Value* operand = root.operand(0);
  Value* x = nullptr;
  if (operand->type.dtype == cast->to) {
    rewriter.Replace(operand);
  } else if (rewriter.Match(operand, Is<Cast>({&x})) &&
             IsLossless(x->type.dtype, operand->type.dtype)) {
    rewriter.Replace(*cast, {x});
  }
}

// Max(x, low) => Clip(x, min=low), and Min(x, high) => Clip(x, max=high)
void BoundToClip(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  double c = 0;
  if (rewriter.Match(root, OneOf({Is<Max>({&x, &c}), Is<Min>({&x, &c})})) &&
      IsFloat(x->type.dtype) && !std::isnan(c)) {
    rewriter.Replace(root.Is<Max>() ? Clip{.min = c} : Clip{.max = c}, {x});
  }
}

// The bounds of a Clip or a Relu of floats, if they are in order.
std::optional<Clip> BoundsOf(const Node* node) {
  if (node == nullptr) return std::nullopt;
  if (node->Is<Relu>() && IsFloat(node->result()->type.dtype)) {
    return Clip{.min = 0};
  }
  const Clip* clip = node->As<Clip>();
  return clip && clip->min <= clip->max ? std::optional(*clip) : std::nullopt;
}

// Clip(Clip(x)) => Clip(x), Clip(x, min=0) => Relu(x), and Clip(x) => x
void SimplifyClip(Node& root, Rewriter& rewriter) {
  const std::optional<Clip> outer = BoundsOf(&root);
  if (!outer) return;
  Value* x = root.operand(0);
  if (const std::optional<Clip> inner = BoundsOf(x->producer())) {
    rewriter.Replace(
        Clip{.min = (*outer)(inner->min), .max = (*outer)(inner->max)},
        {x->producer()->operand(0)});
  } else if (root.Is<Clip>() && outer->max == INFINITY) {
    if (outer->min == 0) {
      rewriter.Replace(Relu{}, {x});
    } else if (outer->min == -INFINITY) {
      rewriter.Replace(x);
    }
  }
}

}  // namespace

absl::Status SimplifyAlgebra(Rewriter& rewriter) {
  return rewriter.Apply({DropNeutralOperand, DropDoubleNegation, SimplifyWhere,
                         ExpandPower, SimplifyCast, BoundToClip, SimplifyClip});
}

}  // namespace ge::ir::passes
