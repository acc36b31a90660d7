// Ops that change the data type.

#include <cmath>
#include <vector>

#include "adapters/onnx_export/rules.h"
#include "formats/float8_range.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/numerics.h"

namespace ge::onnx_export {
namespace {

// The float32 that `half` was narrowed from only to have its declared type.
Value* BeforeRelaxedCast(const Value* half) {
  const ir::Node* node = half->producer();
  const auto* cast = node ? node->As<ir::Cast>() : nullptr;
  if (cast == nullptr || !cast->relaxed || !ir::IsHalf(cast->to))
    return nullptr;
  return node->operand(0)->type.dtype == DT_FLOAT ? node->operand(0) : nullptr;
}

// ONNX neither truncates nor saturates on the way to these types.
Value* CastToSubByte(Context& n, DataType to) {
  const double count = 1 << BitWidth(to);
  const double least = IsUnsigned(to) ? 0 : -count / 2;
  Value* x = n.Emit(ir::Clip{.min = least, .max = least + count - 1},
                    {emit::Widen(n, n.operand(0))});
  return n.As(to, n.As(DT_INT32, x));
}

Value* LowerCast(Context& n) {
  const DataType to = n.op<ir::Cast>().to;
  if (n.dtype() == to) return n.operand(0);
  if (IsComplex(n.dtype()) || IsComplex(to)) {
    return n.Refuse("ONNX cannot cast complex numbers");
  }
  if (Value* wide = BeforeRelaxedCast(n.operand(0)); wide && to == DT_FLOAT) {
    return wide;
  }
  if (IsFloat(n.dtype()) && IsInteger(to) && BitWidth(to) < 8) {
    return CastToSubByte(n, to);
  }
  OperatorBuilder cast = n.Onnx("Cast");
  cast.Dtype("to", to);
  if (IsFloat(to) && BitWidth(to) == 8) cast.Int("saturate", 0);
  if (to == DT_FLOAT8_E8M0) cast.String("round_mode", "nearest");
  return cast.Emit();
}

// A byte is the exponent of such a number, so a table does what few runtimes
// would do with BitCast.
Value* BytesAsExponents(Context& n) {
  constexpr int kBias = 127;
  std::vector<float> powers(256, NAN);
  for (int i = 0; i < 255; ++i) powers[i] = std::ldexp(1.0F, i - kBias);
  Value* y = emit::Gather(n, n.Constant(MakeTensor({256}, powers)),
                          n.As(DT_INT32, n.operand(0)));
  return n.As(DT_FLOAT8_E8M0, y);
}

Value* LowerBitCast(Context& n) {
  const DataType to = n.op<ir::BitCast>().to;
  // A cast between integers of one width wraps around, which keeps the bits.
  if (n.dtype() == to || (IsInteger(n.dtype()) && IsInteger(to))) {
    return n.As(to, n.operand(0));
  }
  if (n.dtype() == DT_UINT8 && to == DT_FLOAT8_E8M0) return BytesAsExponents(n);
  return n.Onnx("BitCast").Since(26).Dtype("to", to).Emit();
}

}  // namespace

void AddCastRules(Rules& rules) {
  rules.Add({"BitCast"}, LowerBitCast);
  rules.Add({"Cast"}, LowerCast);
}

}  // namespace ge::onnx_export
