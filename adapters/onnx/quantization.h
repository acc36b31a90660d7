#ifndef GEARSHIFT_ADAPTERS_ONNX_QUANTIZATION_H_
#define GEARSHIFT_ADAPTERS_ONNX_QUANTIZATION_H_

#include <cstddef>

#include "adapters/onnx/operators.h"  // IWYU pragma: export

// What the quantised operators of every domain share. They list a tensor, its
// scale and its zero point as three inputs in a row.
namespace ge::onnx {

// The real numbers of input `first`, which has one scale.
Value* DequantizedInput(NodeContext& n, size_t first);
// x under the scale at input `scale` and the zero point after it, which is 0 of
// type `fallback` if absent.
Value* QuantizeAs(NodeContext& n, Value* x, size_t scale, DataType fallback);

// Gives x in uint8, with a scale and a zero point that cover its range and 0.
Values QuantizeDynamically(NodeContext& n, Value* x);

// An operand of a matrix product. A vector as its scale or zero point has an
// entry for each row on the left, and for each column on the right.
struct QuantizedFactor {
  Value* tensor;
  Value* scale = nullptr;
  Value* zero = nullptr;  // May be null.
};
QuantizedFactor FactorAt(NodeContext& n, size_t first);
// In int32, without the scales.
Value* IntegerProduct(NodeContext& n, const QuantizedFactor& a,
                      const QuantizedFactor& b);
// The scale of that product, in float32 or wider.
Value* ProductScale(NodeContext& n, const QuantizedFactor& a,
                    const QuantizedFactor& b);
// The real numbers of that product, in the type of the scales.
Value* RealProduct(NodeContext& n, const QuantizedFactor& a,
                   const QuantizedFactor& b);
// An int32 result with that `scale`, under the scale at input `target` and the
// zero point after it.
Value* Requantize(NodeContext& n, Value* sums, Value* scale, size_t target);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_QUANTIZATION_H_
