#ifndef GEARSHIFT_ENGINE_CPU_PASSES_KEEP_BYTES_H_
#define GEARSHIFT_ENGINE_CPU_PASSES_KEEP_BYTES_H_

#include "ir/passes/rewriter.h"

// Rules that keep the values between quantised layers in unsigned bytes.
namespace ge::cpu {

// Whether `value` is a constant, or a Quantize of constants that folding will
// turn into one.
bool IsWeight(const ir::Value* value);

bool IsIntegerProduct(const ir::Node* node);

// Dequantize(Quantize(x) in int8) => the same in uint8
void UnsignPair(ir::Node& root, ir::Rewriter& rewriter);

// Product(x in int8, zero) => Product(x + 128, zero + 128)
void UnsignInput(ir::Node& root, ir::Rewriter& rewriter);

// Quantize(Move(Dequantize(x))) => Quantize(Dequantize(Move(x))), for ops that
// only choose among their elements.
// Quantize(Concat(x, y)) => Concat(Quantize(x), Quantize(y)), and so for Pad.
void MoveBytes(ir::Node& root, ir::Rewriter& rewriter);

// Quantize(Dequantize(x)) => x, if both have the same scale and zero point.
void CancelRoundTrip(ir::Node& root, ir::Rewriter& rewriter);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PASSES_KEEP_BYTES_H_
