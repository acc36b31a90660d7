#include "ir/passes/pass.h"
#include "ir/passes/passes.h"
#include "ir/passes/user_passes.h"

#define GE_PASS(name) \
  Pass { #name, passes::name }

namespace ge::ir {

Passes SimplificationPasses() {
  return WithFollowers({
      // Clear away what exporters leave behind, so that patterns show.
      GE_PASS(DeadCode),
      GE_PASS(LowerBatchNorm),
      GE_PASS(CommonSubexpressions),  // So that a shared weight folds once.
      GE_PASS(ConstantFolding),
      GE_PASS(NameExtents),
      GE_PASS(ShapeArithmetic),
      GE_PASS(SimplifyAlgebra),
      GE_PASS(SimplifyMovement),
      GE_PASS(ConstantFolding),
      GE_PASS(CommonSubexpressions),
      // Find composites, before their parts move or fold elsewhere.
      GE_PASS(RecognizeNorms),
      GE_PASS(RecognizeActivations),
      GE_PASS(RecognizeSoftmax),
      GE_PASS(RecognizeAttention),
      // Bring transposes and views together, where they cancel.
      GE_PASS(SplitProjections),
      GE_PASS(AbsorbHeads),
      GE_PASS(CommonSubexpressions),
      GE_PASS(ConstantFolding),
      GE_PASS(SinkReshapes),
      GE_PASS(SinkTransposes),
      GE_PASS(CommonSubexpressions),
      GE_PASS(ConstantFolding),
      // Move work into convolutions and products.
      GE_PASS(FoldScaleAndBias),
      GE_PASS(FoldPadding),
      GE_PASS(FoldTransposes),
  });
}

Passes FusionPasses(const FusionRules& rules) {
  return {
      GE_PASS(ReduceSplit),
      {"OpFusionPass", [=](Rewriter& r) { return passes::OpFusion(r, rules); }},
      {"FusionMergePass",
       [=](Rewriter& r) { return passes::FusionMerge(r, rules); }},
  };
}

Passes DefaultPasses() {
  Passes all = SimplificationPasses();
  for (const Pass& pass : FusionPasses()) all.push_back(pass);
  return all;
}

}  // namespace ge::ir
