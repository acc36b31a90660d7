#include <array>

#include "adapters/onnx/operators.h"
#include "formats/float8_range.h"
#include "ir/ops/activations.h"
#include "ir/ops/numerics.h"
#include "ir/ops/text.h"

namespace ge::onnx {
namespace {

// Values out of an 8-bit float's range become its largest ones.
Value* SaturatingCast(NodeContext& n, Value* x, DataType to) {
  if (const std::optional<double> largest = LargestFloat8(to)) {
    if (x->type.dtype != DT_DOUBLE) x = emit::Cast(n, x, DT_FLOAT);
    x = n.Emit(ir::Clip{.min = -*largest, .max = *largest}, {x});
  }
  return emit::StrictCast(n, x, to);
}

// E8M0 is a bare exponent, which is rounded here on the bits of a float64.
Value* CastToExponent(NodeContext& n, Value* x, bool saturate, int rounding) {
  constexpr int kFractionBits = 52;
  constexpr int64_t kOne = int64_t{1} << kFractionBits;
  constexpr std::array<int64_t, 3> kUpDownNearest = {kOne - 1, 0, kOne / 2};
  constexpr int kBiasDifference = 1023 - 127;
  constexpr int kNan = 255;
  Value* size = n.Emit(ir::Abs{}, {emit::Cast(n, x, DT_DOUBLE)});
  Value* clipped = n.Emit(ir::Clip{.min = 0x1p-127, .max = 0x1p127}, {size});
  Value* bits = n.Emit(ir::BitCast{DT_INT64}, {clipped});
  Value* rounded = emit::Add(n, bits, kUpDownNearest[rounding]);
  Value* code = emit::Sub(n, emit::Div(n, rounded, kOne), kBiasDifference);
  Value* valid = emit::Equal(n, clipped, saturate ? clipped : size);
  code = emit::Cast(n, emit::Where(n, valid, code, kNan), DT_UINT8);
  return n.Emit(ir::BitCast{DT_FLOAT8_E8M0}, {code});
}

Value* CastTo(NodeContext& n, DataType to) {
  Value* x = n.input(0);
  const bool saturate = n.GetBool("saturate", true);
  const int rounding = n.GetChoice("round_mode", {"up", "down", "nearest"});
  if (x->type.dtype == to) return x;
  if (to == DT_STRING) return n.Emit(ir::FormatNumbers{}, {x});
  if (x->type.dtype == DT_STRING) {
    if (!IsFloat(to)) return n.Emit(ir::ParseNumbers{to}, {x});
    x = n.Emit(ir::ParseNumbers{DT_DOUBLE}, {x});
  }
  if (to == DT_FLOAT8_E8M0) return CastToExponent(n, x, saturate, rounding);
  // Floats wrap around the range of the 2- and 4-bit integers.
  if (IsFloat(x->type.dtype) && IsInteger(to) && BitWidth(to) < 8) {
    x = emit::Cast(n, x, DT_INT32);
  }
  return saturate ? SaturatingCast(n, x, to) : emit::StrictCast(n, x, to);
}

Value* Cast(NodeContext& n) { return CastTo(n, GetDataType(n, "to")); }

Value* CastLike(NodeContext& n) { return CastTo(n, n.input(1)->type.dtype); }

Value* BitCast(NodeContext& n) {
  return n.Emit(ir::BitCast{GetDataType(n, "to")}, {n.input(0)});
}

}  // namespace

void AddCasts(Bridge& bridge) {
  bridge.Add("BitCast", BitCast);
  bridge.Add("Cast", Cast);
  bridge.Add("CastLike", CastLike);
}

}  // namespace ge::onnx
