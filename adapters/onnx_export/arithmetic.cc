// Elementwise mathematics, comparisons and logic.

#include "adapters/onnx_export/products.h"
#include "adapters/onnx_export/rules.h"
#include "graph/data_type.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/pattern.h"

namespace ge::onnx_export {
namespace {

Value* LowerArithmetic(Context& n) {
  if (Contains(kBytes | kShorts, n.dtype())) n.NeedOpset(14);
  return SameOperator(n);
}

Value* LowerAdd(Context& n) {
  Value* gemm = AsGemm(n);
  return gemm != nullptr ? gemm : LowerArithmetic(n);
}

Value* LowerNeg(Context& n) {
  return IsUnsigned(n.dtype()) ? emit::Sub(n, 0, n.operand(0))
                               : SameOperator(n);
}

// ONNX gives the remainder of floats only with the sign of the dividend.
Value* LowerMod(Context& n) {
  const bool truncate = n.op<ir::Mod>().truncate;
  if (truncate || !IsFloat(n.dtype())) {
    return n.Onnx("Mod").Int("fmod", truncate).Emit();
  }
  Value* divisor = n.operand(1);
  Value* rest = n.Emit(ir::Mod{.truncate = true}, n.node().operands());
  Value* has_other_sign =
      emit::Less(n, emit::Mul(n, rest, n.Emit(ir::Sign{}, {divisor})), 0);
  return emit::Where(n, has_other_sign, emit::Add(n, rest, divisor), rest);
}

Value* LowerEqual(Context& n) {
  if (n.dtype() == DT_STRING) n.NeedOpset(19);
  return SameOperator(n);
}

Value* LowerLogic(Context& n) {
  if (n.dtype() == DT_BOOL) return SameOperator(n);
  return n.Onnx(StrCat("Bitwise", n.node().op().name())).Since(18).Emit();
}

// ONNX shifts only unsigned integers. A negative one is inverted around a
// shift to the right, which then brings in ones.
Value* ShiftSigned(Context& n, const ir::Shift& op) {
  const DataType bits = BitWidth(n.dtype()) == 64 ? DT_UINT64 : DT_UINT32;
  Value* x = n.operand(0);
  Value* ones = n.Emit(ir::Neg{}, {n.As(n.dtype(), emit::Less(n, x, 0))});
  if (!op.left) x = n.Emit(ir::Xor{}, {x, ones});
  Value* y =
      n.As(n.dtype(), n.Emit(op, {n.As(bits, x), n.As(bits, n.operand(1))}));
  return op.left ? y : n.Emit(ir::Xor{}, {y, ones});
}

// ONNX does not say what a count of the whole width gives.
Value* LowerShift(Context& n) {
  const auto& op = n.op<ir::Shift>();
  if (!IsUnsigned(n.dtype())) return ShiftSigned(n, op);
  Value* y =
      n.Onnx("BitShift").String("direction", op.left ? "LEFT" : "RIGHT").Emit();
  const int width = BitWidth(n.dtype());
  const auto counts = emit::ConstantNumbers(n.operand(1));
  if (counts && std::ranges::all_of(
                    *counts, [&](double count) { return count < width; })) {
    return y;
  }
  return emit::Mul(n, y, n.As(n.dtype(), emit::Less(n, n.operand(1), width)));
}

// Where(x < 0, x * slope, x) => PRelu(x, slope)
Value* LowerWhere(Context& n) {
  using ir::Is;
  Value* x = nullptr;
  Value* slope = nullptr;
  const DataType dtype = n.result_type().dtype;
  if (Matches(n.node().result(),
              Is<ir::Where>(
                  {Is<ir::Less>({&x, 0.0}), Is<ir::Mul>({&x, &slope}), &x})) &&
      (dtype == DT_FLOAT || dtype == DT_FLOAT16) && x->type.shape &&
      x->type.shape == n.result_type().shape) {
    return n.Onnx("PRelu", {x, slope}).Emit();
  }
  return SameOperator(n);
}

}  // namespace

void AddArithmeticRules(Rules& rules) {
  rules.Add({"Acos",  "Acosh", "Asin", "Asinh", "Atan",  "Atanh", "Ceil",
             "Cos",   "Cosh",  "Erf",  "Exp",   "Floor", "IsNaN", "Log",
             "Round", "Sin",   "Sinh", "Sqrt",  "Tan",   "Tanh"},
            SameOperator, kFloats);
  rules.Add({"Abs", "Less", "LessOrEqual", "Sign"}, SameOperator, kNumbers);
  rules.Add({"Add"}, LowerAdd, kNumbers);
  rules.Add({"And", "Not", "Or", "Xor"}, LowerLogic,
            kIntegers | SetOf({DT_BOOL}));
  rules.Add({"Div", "Mul", "Sub"}, LowerArithmetic, kNumbers);
  rules.Add({"Equal"}, LowerEqual, kNumbers | SetOf({DT_BOOL, DT_STRING}));
  rules.Add({"Max", "Min"}, SameOperator, kNumbers & ~kShorts);
  rules.Add({"Mod"}, LowerMod, kNumbers);
  rules.Add({"Neg"}, LowerNeg, kNumbers);
  rules.Add({"Pow"}, SameOperator, kFloats | kIndexTypes);
  rules.Add({"Shift"}, LowerShift, kWideIntegers | SetOf({DT_UINT8}));
  rules.Add({"Where"}, LowerWhere, kMovable & ~kShorts & ~SetOf({DT_BOOL}));
}

}  // namespace ge::onnx_export
