#ifndef GEARSHIFT_IR_PASSES_PASSES_H_
#define GEARSHIFT_IR_PASSES_PASSES_H_

#include "ir/passes/pass.h"      // IWYU pragma: export
#include "ir/passes/rewriter.h"  // IWYU pragma: export

// The built-in passes. Each is in the file of its name, where its rules are
// described; pipeline.cc puts them in order.
namespace ge::ir::passes {

absl::Status AbsorbHeads(Rewriter& rewriter);
absl::Status CommonSubexpressions(Rewriter& rewriter);
absl::Status ConstantFolding(Rewriter& rewriter);
absl::Status DeadCode(Rewriter& rewriter);
absl::Status FoldPadding(Rewriter& rewriter);
absl::Status FoldScaleAndBias(Rewriter& rewriter);
absl::Status FoldTransposes(Rewriter& rewriter);
absl::Status FusionMerge(Rewriter& rewriter, const FusionRules& rules);
absl::Status LowerBatchNorm(Rewriter& rewriter);
absl::Status NameExtents(Rewriter& rewriter);
absl::Status OpFusion(Rewriter& rewriter, const FusionRules& rules);
absl::Status RecognizeActivations(Rewriter& rewriter);
absl::Status RecognizeAttention(Rewriter& rewriter);
absl::Status RecognizeNorms(Rewriter& rewriter);
absl::Status RecognizeSoftmax(Rewriter& rewriter);
absl::Status ReduceSplit(Rewriter& rewriter);
absl::Status ShapeArithmetic(Rewriter& rewriter);
absl::Status SimplifyAlgebra(Rewriter& rewriter);
absl::Status SimplifyMovement(Rewriter& rewriter);
absl::Status SinkReshapes(Rewriter& rewriter);
absl::Status SinkTransposes(Rewriter& rewriter);
absl::Status SplitProjections(Rewriter& rewriter);

// Rules that other passes apply along with their own, because each makes work
// for the other.
void FoldKnownElements(Node& root, Rewriter& rewriter);    // ShapeArithmetic
void MergeRearrangements(Node& root, Rewriter& rewriter);  // SimplifyMovement

}  // namespace ge::ir::passes

#endif  // GEARSHIFT_IR_PASSES_PASSES_H_
