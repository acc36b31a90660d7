#include "engine/cpu/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reductions.h"
#include "ir/passes/rewriter.h"

namespace ge::cpu {
namespace {

bool HasTunedKernel(const ir::Node& node, const KernelContext& context) {
  return SelectTunedKernel(node, FORMAT_ND, context) != nullptr ||
         SelectTunedKernel(node, FORMAT_NC1HWC0, context) != nullptr;
}

// Only float32 and float64 are decomposed. In other types the parts would run
// on the reference too, and would round more often.
void DecomposeComposite(ir::Node& root, ir::Rewriter& rewriter,
                        const KernelContext& context) {
  const ir::OpTraits& traits = root.op().traits();
  const DataType real =
      (root.Is<ir::Quantize>() ? root.operand(0) : root.result())->type.dtype;
  if ((real != DT_FLOAT && real != DT_DOUBLE) || !root.result()->type.shape ||
      traits.max_operands == ir::kVariadic || HasTunedKernel(root, context)) {
    return;
  }
  ir::Values operands = root.operands();
  operands.resize(traits.max_operands);
  const ir::Values results = root.op().Decompose(rewriter.builder(), operands);
  if (!results.empty()) rewriter.Replace(results);
}

// Reduce(narrow integers) => Cast(Reduce(Cast(x, wide)), their type)
//
// Sums and products wrap alike at any width, but a mean divides the whole sum.
void WidenIntegerReduction(ir::Node& root, ir::Rewriter& rewriter) {
  const auto reduction = AsReduction(root.op());
  if (!reduction || root.operands().size() != 1 ||
      reduction->how == ir::Combiner::kMax ||
      reduction->how == ir::Combiner::kMin) {
    return;
  }
  const DataType dtype = root.result()->type.dtype;
  const DataType wide =
      reduction->how == ir::Combiner::kMean ? DT_INT64 : DT_INT32;
  if (!IsInteger(dtype) || ElementSize(dtype) >= ElementSize(wide)) return;
  ir::Builder& b = rewriter.builder();
  const ir::Values totals =
      b.EmitAll(root.shared_op(), {ir::emit::Cast(b, root.operand(0), wide)});
  rewriter.Replace(ir::emit::Cast(b, totals[0], dtype));
}

}  // namespace

ir::Pass DecomposePass(const KernelContext& context) {
  const auto decompose = [&context](ir::Node& root, ir::Rewriter& rewriter) {
    DecomposeComposite(root, rewriter, context);
  };
  return {"Decompose", [decompose](ir::Rewriter& rewriter) {
            return rewriter.Apply({decompose, WidenIntegerReduction});
          }};
}

}  // namespace ge::cpu
