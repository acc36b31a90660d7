#include "engine/pipeline.h"

#include <algorithm>
#include <iterator>

#include "engine/cpu/kernels.h"
#include "engine/passes/passes.h"

namespace ge::engine {

absl::Status RunPipeline(ir::Graph& graph, const CompileOptions& options,
                         const KernelContext& context) {
  ir::Passes passes;
  for (const ir::Passes& group : {
           ir::Passes{ForgetChoicesPass(), LowerConvTransposePass(),
                      LiftWindowsPass()},
           ir::SimplificationPasses(),
           options.extra_passes,
           ir::Passes{DecomposePass(context), *ir::FindPass("ConstantFolding"),
                      *ir::FindPass("ShapeArithmetic"),
                      *ir::FindPass("DeadCode"), AssignLayoutsPass(context)},
           ir::FusionPasses(cpu::FusionRulesFor(context)),
       }) {
    std::ranges::copy(group, std::back_inserter(passes));
  }
  const ir::PipelineOptions pipeline = {.disabled = options.disabled_passes,
                                        .after_pass = options.after_pass};
  GE_RETURN_IF_ERROR(CheckDisabledPasses(pipeline, passes));
  return RunPasses(graph, passes, pipeline);
}

}  // namespace ge::engine
