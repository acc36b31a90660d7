#include "engine/pipeline.h"

#include <algorithm>
#include <iterator>

#include "engine/cpu/kernels.h"
#include "engine/passes/passes.h"
#include "engine/placement/passes.h"

namespace ge::engine {
namespace {

ir::FusionRules FusionRulesFor(const CompileOptions& options,
                               const KernelContext& context) {
  ir::FusionRules rules = cpu::FusionRulesFor(context);
  if (!options.keep_unfused) return rules;
  for (auto* rule : {&rules.fusible, &rules.takes_epilogue}) {
    *rule = [&options, allows = *rule](const ir::Node& node) {
      return allows(node) && !options.keep_unfused(node);
    };
  }
  return rules;
}

}  // namespace

absl::Status RunPipeline(ir::Graph& graph, const CompileOptions& options,
                         KernelContext& context, Placement& placement) {
  const auto with_accelerators = [&](const ir::Pass& pass) {
    return placement.uses_accelerators() ? ir::Passes{pass} : ir::Passes{};
  };
  ir::Passes passes;
  for (const ir::Passes& group : {
           ir::Passes{ForgetChoicesPass()},
           // Accelerators take 16-bit floats as they are and quantised models
           // in floats, and have no transposed convolutions.
           placement.uses_accelerators()
               ? ir::Passes{LowerConvTransposePass()}
               : ir::Passes{KeepFloat32Pass(), RecognizeQuantizedPass()},
           ir::Passes{LiftWindowsPass()},
           ir::SimplificationPasses(),
           options.extra_passes,
           with_accelerators(PlacePass(placement, options, context)),
           with_accelerators(KeepFloat32Pass()),
           ir::Passes{PrepareIntegerProductsPass(context), WidenPass(),
                      *ir::FindPass("ConstantFolding"),
                      LowerConvTransposePass(&context),
                      KeepImagesPass(context.isa), DecomposePass(context),
                      *ir::FindPass("ConstantFolding"),
                      *ir::FindPass("ShapeArithmetic"),
                      *ir::FindPass("DeadCode"), AssignLayoutsPass(context)},
           ir::FusionPasses(FusionRulesFor(options, context)),
           ir::Passes{
               JoinSeparablePass(FusionRulesFor(options, context), context)},
           with_accelerators(InsertTransfersPass()),
       }) {
    std::ranges::copy(group, std::back_inserter(passes));
  }
  const ir::PipelineOptions pipeline = {
      .disabled = options.disabled_passes,
      .after_pass = options.after_pass,
      .folding_budget = &context.folding_budget};
  GE_RETURN_IF_ERROR(CheckDisabledPasses(pipeline, passes));
  return RunPasses(graph, passes, pipeline);
}

}  // namespace ge::engine
