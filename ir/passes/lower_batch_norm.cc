#include "ir/emit.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/passes/passes.h"

namespace ge::ir::passes {
namespace {

// BatchNorm(x, scale, bias, mean, variance) => x * a + (bias - mean * a),
// where a = scale / Sqrt(variance + epsilon).
//
// The factors then fold into constants, and these into a convolution or product
// if one gives x. Narrow floats stay as they are, to be computed in float32.
void Lower(Node& root, Rewriter& rewriter) {
  const BatchNorm* norm = root.As<BatchNorm>();
  if (norm == nullptr) return;
  Value* x = root.operand(0);
  const DataType dtype = x->type.dtype;
  if (!x->type.shape || (dtype != DT_FLOAT && dtype != DT_DOUBLE)) return;

  Builder& b = rewriter.builder();
  const auto wide = [&](size_t operand) {
    return emit::Cast(b, root.operand(operand), DT_DOUBLE);
  };
  const auto along_channels = [&](Value* vector) {
    return emit::AlongAxis(b, emit::Cast(b, vector, dtype), 1, x->type.rank());
  };
  Value* deviation = b.Emit(Sqrt{}, {emit::Add(b, wide(4), norm->epsilon)});
  Value* factor = emit::Div(b, wide(1), deviation);
  Value* shift = emit::Mul(b, wide(3), factor);
  Value* offset = along_channels(emit::Sub(b, wide(2), shift));
  rewriter.Replace(Add{}, {emit::Mul(b, x, along_channels(factor)), offset});
}

}  // namespace

absl::Status LowerBatchNorm(Rewriter& rewriter) {
  return rewriter.Apply({Lower});
}

}  // namespace ge::ir::passes
