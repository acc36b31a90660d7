#include "engine/compile/pipeline.h"

#include <algorithm>
#include <iterator>

#include "engine/compile/defaults.h"
#include "engine/compile/devices.h"
#include "engine/compile/passes.h"
#include "engine/compile/placement/passes.h"
#include "ir/passes/rewriter.h"
#include "ir/passes/user_passes.h"

namespace ge::engine {
namespace {

void Append(ir::Passes more, ir::Passes& passes) {
  std::ranges::move(more, std::back_inserter(passes));
}

ir::Passes PassesBeforePlacement(const KernelContext& context,
                                 const Placement& placement) {
  // What no output needs must not block a model, whichever passes are off.
  ir::Pass drop_unused = *ir::FindPass("DeadCode");
  drop_unused.name = "DropUnused";
  drop_unused.optional = false;
  ir::Passes passes = {drop_unused, ForgetChoicesPass(),
                       FreezeDefaultsPass(context.options)};
  if (!placement.uses_accelerators()) {
    Append(BuiltinHost().preparation(context), passes);
  }
  for (const Accelerator& accelerator : placement.accelerators()) {
    Append(accelerator.executor->Preparation(), passes);
  }
  passes.push_back(LiftWindowsPass());
  Append(ir::SimplificationPasses(), passes);
  Append(context.options.internal.extra_passes, passes);
  if (placement.preferred() != nullptr) {
    Append(placement.preferred()->executor->Refinement(), passes);
  }
  return passes;
}

ir::Passes PassesFromPlacement(const KernelContext& context,
                               Placement& placement) {
  const Host& host = BuiltinHost();
  if (!placement.uses_accelerators()) return host.lowering(context);
  // The Place pass compiles the partitions, and each executor lowers its own as
  // part of that.
  ir::Passes passes = {PlacePass(placement, context.options, context)};
  Append(host.preparation(context), passes);
  Append(host.lowering(context), passes);
  passes.push_back(InsertTransfersPass());
  return passes;
}

ir::PipelineOptions PipelineOptionsOf(KernelContext& context) {
  return {.disabled = context.options.disabled_passes,
          .after_pass = context.options.internal.after_pass,
          .folding_budget = &context.folding_budget};
}

}  // namespace

absl::Status RunPipeline(ir::Graph& graph, KernelContext& context,
                         Placement& placement,
                         std::optional<ir::Graph>* unplaced) {
  ir::Passes passes = PassesBeforePlacement(context, placement);
  if (unplaced != nullptr) {
    const auto keep = [unplaced](ir::Rewriter& rewriter) {
      *unplaced = rewriter.graph().Clone();
      return absl::OkStatus();
    };
    passes.push_back({"KeepUnplaced", keep, /*optional=*/false});
  }
  Append(PassesFromPlacement(context, placement), passes);
  const ir::PipelineOptions pipeline = PipelineOptionsOf(context);
  // The host may leave out a fusion pass that an accelerator runs, and a user's
  // pass may run only by name.
  ir::Passes known = passes;
  std::ranges::move(ir::AllPasses(), std::back_inserter(known));
  GE_RETURN_IF_ERROR(CheckDisabledPasses(pipeline, known));
  return RunPasses(graph, passes, pipeline);
}

absl::Status PlaceAndLower(ir::Graph& graph, KernelContext& context,
                           Placement& placement) {
  return RunPasses(graph, PassesFromPlacement(context, placement),
                   PipelineOptionsOf(context));
}

}  // namespace ge::engine
