#include "engine/compile/pipeline.h"

#include <algorithm>
#include <iterator>

#include "engine/compile/defaults.h"
#include "engine/compile/devices.h"
#include "engine/compile/passes.h"
#include "engine/compile/placement/passes.h"
#include "ir/passes/user_passes.h"

namespace ge::engine {
namespace {

ir::Passes PassesFor(const KernelContext& context, Placement& placement) {
  const Host& host = BuiltinHost();
  const bool is_host_alone = !placement.uses_accelerators();
  ir::Passes passes;
  const auto add = [&](const ir::Passes& more) {
    std::ranges::copy(more, std::back_inserter(passes));
  };

  // What no output needs must not block a model, whichever passes are off.
  ir::Pass drop_unused = *ir::FindPass("DeadCode");
  drop_unused.name = "DropUnused";
  drop_unused.optional = false;
  add({drop_unused, ForgetChoicesPass(), FreezeDefaultsPass(context.options)});
  if (is_host_alone) add(host.preparation(context));
  for (const Accelerator& accelerator : placement.accelerators()) {
    add(accelerator.executor->Preparation());
  }
  add({LiftWindowsPass()});
  add(ir::SimplificationPasses());
  add(context.options.internal.extra_passes);
  if (!is_host_alone) {
    // The Place pass compiles the partitions, and each executor lowers its own
    // as part of that.
    add({PlacePass(placement, context.options, context)});
    add(host.preparation(context));
  }
  add(host.lowering(context));
  if (!is_host_alone) add({InsertTransfersPass()});
  return passes;
}

}  // namespace

absl::Status RunPipeline(ir::Graph& graph, KernelContext& context,
                         Placement& placement) {
  const ir::Passes passes = PassesFor(context, placement);
  const ir::PipelineOptions pipeline = {
      .disabled = context.options.disabled_passes,
      .after_pass = context.options.internal.after_pass,
      .folding_budget = &context.folding_budget};
  // The host may leave out a fusion pass that an accelerator runs, and a user's
  // pass may run only by name.
  ir::Passes known = passes;
  std::ranges::move(ir::AllPasses(), std::back_inserter(known));
  GE_RETURN_IF_ERROR(CheckDisabledPasses(pipeline, known));
  return RunPasses(graph, passes, pipeline);
}

}  // namespace ge::engine
