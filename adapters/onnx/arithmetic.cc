#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "adapters/onnx/operators.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/numerics.h"
#include "ir/passes/pattern.h"

// Elementwise mathematics, comparisons and logic.
namespace ge::onnx {
namespace {

template <typename Op>
Value* Swapped(NodeContext& n) {
  return n.Emit(Op{}, {n.input(1), n.input(0)});
}

template <typename Op>
Value* Variadic(NodeContext& n) {
  Value* result = n.input(0);
  for (Value* next : n.inputs(1)) result = n.Emit(Op{}, {result, next});
  return result;
}

Value* Mean(NodeContext& n) {
  return emit::Div(n, Variadic<ir::Add>(n), n.input_count());
}

Value* Mod(NodeContext& n) {
  return n.Emit(ir::Mod{.truncate = n.GetBool("fmod", false)}, n.inputs());
}

// The exponent may have any type; the result has that of the base.
Value* Pow(NodeContext& n) {
  const DataType base = n.input(0)->type.dtype;
  const DataType exponent = n.input(1)->type.dtype;
  DataType common = base;
  if (base != exponent && (IsFloat(base) || IsFloat(exponent))) {
    const bool wide =
        !IsFloat(base) || base == DT_DOUBLE || exponent == DT_DOUBLE;
    common = wide ? DT_DOUBLE : DT_FLOAT;
  }
  Value* power = emit::Pow(n, emit::Cast(n, n.input(0), common),
                           emit::Cast(n, n.input(1), common));
  return emit::Cast(n, power, base);
}

Value* Reciprocal(NodeContext& n) { return emit::Div(n, 1, n.input(0)); }

// Opsets before 13 allow integers.
Value* Erf(NodeContext& n) {
  const DataType dtype = n.input(0)->type.dtype;
  Value* x = emit::Cast(n, n.input(0), IsFloat(dtype) ? dtype : DT_DOUBLE);
  return emit::Cast(n, n.Emit(ir::Erf{}, {x}), dtype);
}

Value* BitShift(NodeContext& n) {
  if (!n.Has("direction"))
    return n.Invalid("attribute \"direction\" is required");
  const bool left = n.GetChoice("direction", {"RIGHT", "LEFT"}) == 1;
  return n.Emit(ir::Shift{.left = left}, n.inputs());
}

Value* IsInf(NodeContext& n) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Value* x = emit::Widen(n, n.input(0));
  const bool positive = n.GetBool("detect_positive", true);
  const bool negative = n.GetBool("detect_negative", true);
  if (!positive && !negative) return emit::Less(n, x, x);
  if (positive && negative) x = n.Emit(ir::Abs{}, {x});
  return emit::Equal(n, x, positive ? kInfinity : -kInfinity);
}

// Whether `value` is a part of a Fourier transform's result.
bool IsOfSpectrum(const Value* value) {
  const ir::Node* node = value->producer();
  while (node != nullptr &&
         (node->op().traits().kind == ir::OpKind::kView ||
          node->op().traits().kind == ir::OpKind::kInjective)) {
    node = node->operand(0)->producer();
  }
  return node != nullptr && node->Is<ir::Fourier>();
}

// PyTorch exports the angle of x + iy, where x < 0, as
//   Where(y > 0, Atan(y / x) + pi, Atan(y / x) - pi),
// which gives -pi for y = 0 although PyTorch itself gives pi. In the first and
// last bins of a real signal's spectrum y is always 0, and models such as
// Kokoro were trained on those angles. So there the test becomes y >= 0.
Value* Where(NodeContext& n) {
  using ir::Is;
  Values in = n.inputs();
  Value* zero = nullptr;
  Value* y = nullptr;
  Value* x = nullptr;
  Value* turn = nullptr;
  const bool is_angle =
      in.size() == 3 && Matches(in[0], Is<ir::Less>({&zero, &y})) &&
      Matches(in[1],
              Is<ir::Add>({Is<ir::Atan>({Is<ir::Div>({&y, &x})}), &turn}));
  if (is_angle && KnownFloat(zero) == 0 && IsOfSpectrum(y) &&
      std::abs(KnownFloat(turn).value_or(0) - std::numbers::pi) < 0.01) {
    in[0] = emit::LessOrEqual(n, zero, y);
  }
  return n.Emit(ir::Where{}, in);
}

}  // namespace

void AddArithmetic(Bridge& bridge) {
  bridge.Add("Abs", Direct<ir::Abs>);
  bridge.Add("Acos", Direct<ir::Acos>);
  bridge.Add("Acosh", Direct<ir::Acosh>);
  bridge.Add("Add", Direct<ir::Add>);
  bridge.Add("And", Direct<ir::And>);
  bridge.Add("Asin", Direct<ir::Asin>);
  bridge.Add("Asinh", Direct<ir::Asinh>);
  bridge.Add("Atan", Direct<ir::Atan>);
  bridge.Add("Atanh", Direct<ir::Atanh>);
  bridge.Add("BitShift", BitShift);
  bridge.Add("BitwiseAnd", Direct<ir::And>);
  bridge.Add("BitwiseNot", Direct<ir::Not>);
  bridge.Add("BitwiseOr", Direct<ir::Or>);
  bridge.Add("BitwiseXor", Direct<ir::Xor>);
  bridge.Add("Ceil", Direct<ir::Ceil>);
  bridge.Add("Cos", Direct<ir::Cos>);
  bridge.Add("Cosh", Direct<ir::Cosh>);
  bridge.Add("Div", Direct<ir::Div>);
  bridge.Add("Equal", Direct<ir::Equal>);
  bridge.Add("Erf", Erf);
  bridge.Add("Exp", Direct<ir::Exp>);
  bridge.Add("Floor", Direct<ir::Floor>);
  bridge.Add("Greater", Swapped<ir::Less>);
  bridge.Add("GreaterOrEqual", Swapped<ir::LessOrEqual>);
  bridge.Add("IsInf", IsInf);
  bridge.Add("IsNaN", Direct<ir::IsNaN>);
  bridge.Add("Less", Direct<ir::Less>);
  bridge.Add("LessOrEqual", Direct<ir::LessOrEqual>);
  bridge.Add("Log", Direct<ir::Log>);
  bridge.Add("Max", Variadic<ir::Max>);
  bridge.Add("Mean", Mean);
  bridge.Add("Min", Variadic<ir::Min>);
  bridge.Add("Mod", Mod);
  bridge.Add("Mul", Direct<ir::Mul>);
  bridge.Add("Neg", Direct<ir::Neg>);
  bridge.Add("Not", Direct<ir::Not>);
  bridge.Add("Or", Direct<ir::Or>);
  bridge.Add("Pow", Pow);
  bridge.Add("Reciprocal", Reciprocal);
  bridge.Add("Round", Direct<ir::Round>);
  bridge.Add("Sign", Direct<ir::Sign>);
  bridge.Add("Sin", Direct<ir::Sin>);
  bridge.Add("Sinh", Direct<ir::Sinh>);
  bridge.Add("Sqrt", Direct<ir::Sqrt>);
  bridge.Add("Sub", Direct<ir::Sub>);
  bridge.Add("Sum", Variadic<ir::Add>);
  bridge.Add("Tan", Direct<ir::Tan>);
  bridge.Add("Tanh", Direct<ir::Tanh>);
  bridge.Add("Where", Where);
  bridge.Add("Xor", Direct<ir::Xor>);
}

}  // namespace ge::onnx
