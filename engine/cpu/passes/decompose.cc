#include "engine/cpu/passes/passes.h"
#include "ir/ops/quantization.h"
#include "ir/passes/rewriter.h"

namespace ge::cpu {

ir::Pass DecomposePass(const KernelContext& context) {
  const auto decompose = [&context](ir::Node& root, ir::Rewriter& rewriter) {
    const ir::OpTraits& traits = root.op().traits();
    // Only float32 is decomposed. In other types the parts would run on the
    // reference too, and would round more often.
    const ir::Value* real =
        root.Is<ir::Quantize>() ? root.operand(0) : root.result();
    if (real->type.dtype != DT_FLOAT || !root.result()->type.shape ||
        traits.max_operands == ir::kVariadic ||
        SelectTunedKernel(root, FORMAT_ND, context) != nullptr ||
        SelectTunedKernel(root, FORMAT_NC1HWC0, context) != nullptr) {
      return;
    }
    ir::Values operands = root.operands();
    operands.resize(traits.max_operands);
    const ir::Values results =
        root.op().Decompose(rewriter.builder(), operands);
    if (!results.empty()) rewriter.Replace(results);
  };
  return {"Decompose", [decompose](ir::Rewriter& rewriter) {
            return rewriter.Apply({decompose});
          }};
}

}  // namespace ge::cpu
