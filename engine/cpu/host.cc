#include "engine/cpu/host.h"

#include <algorithm>
#include <iterator>

#include "engine/cpu/block_quantized/matrix.h"
#include "engine/cpu/classical/kernels.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/passes/passes.h"
#include "engine/cpu/quantized/extremes.h"
#include "engine/cpu/rows/single_pass.h"
#include "engine/cpu/stored_layouts.h"
#include "engine/cpu/sweep/code.h"
#include "engine/kernel/reference_kernel.h"
#include "ir/passes/lower_conv_transpose.h"
#include "ir/weights/keep_narrow.h"

namespace ge::cpu {
namespace {

KernelRegistry Kernels() {
  KernelRegistry registry;
  engine::AddReferenceKernels(registry);
  AddAttentionKernels(registry);
  AddBlockQuantizedGatherKernel(registry);
  AddBlockQuantizedMatMulKernels(registry);
  // Channels change lanes only where whole blocks cannot be moved.
  AddChannelKernels(registry);
  AddMatMulKernels(registry);
  AddMovementKernels(registry);
  AddNormalizationKernels(registry);
  AddRecurrentKernels(registry);
  AddResizeKernels(registry);
  AddSweepKernels(registry);
  AddTransposedConvKernels(registry);
  // The general convolution first: the special ones are preferred to it.
  AddConvKernels(registry);
  AddGroupedConvKernels(registry);
  AddWindowKernels(registry);
  AddWinogradKernels(registry);
  AddPrologueKernels(registry);
  AddSeparableKernels(registry);
  AddIndexingKernels(registry);
  AddProductKernels(registry);
  AddQuantizedKernels(registry);
  AddSamplingKernels(registry);
  AddSearchKernels(registry);
  AddLookupKernels(registry);
  AddTreeEnsembleKernel(registry);
  return registry;
}

bool HasPrecision(DataType precision, const Processor& processor) {
  return precision == DT_FLOAT ||
         (precision == DT_BF16 &&
          FindMicrokernel(processor, Arithmetic::kBfloat16) != nullptr);
}

ir::Passes Preparation(const KernelContext& context) {
  // Products in bfloat16 have 16-bit weights already, and faster kernels.
  return {KeepFloat32Pass(), RecognizeQuantizedPass(),
          ir::KeepWeightsNarrowPass(/*halves=*/context.precision != DT_BF16)};
}

// The groups that the kernels can run.
ir::FusionRules FusionRulesFor(const KernelContext& context) {
  const auto may_join = [&](const ir::Node& node) {
    const auto& keep_unfused = context.options.internal.keep_unfused;
    return !keep_unfused || !keep_unfused(node);
  };
  return {.fusible =
              [&, may_join](const ir::Node& node) {
                return CanSweep(node, context.isa()) && may_join(node);
              },
          .takes_epilogue =
              [&, may_join](const ir::Node& node) {
                const engine::KernelDefinition* kernel =
                    SelectTunedKernel(node, engine::LayoutOf(node), context);
                // An epilogue is in float32, so a kernel for any type has none.
                return kernel != nullptr &&
                       kernel->key.precision != DT_UNDEFINED && may_join(node);
              }};
}

ir::Passes Lowering(const KernelContext& context) {
  const auto has_blocked_kernel = [&](const ir::Node& node) {
    return SelectTunedKernel(node, FORMAT_NC1HWC0, context) != nullptr;
  };
  ir::Passes passes = {
      // Bring nodes into the forms that kernels take.
      PrepareIntegerProductsPass(context),
      WidenPass(),
      *ir::FindPass("ConstantFolding"),
      ir::LowerConvTransposePass(has_blocked_kernel),
      KeepImagesPass(context.isa()),
      SinglePassFormsPass(),
      DecomposePass(context),
      *ir::FindPass("ConstantFolding"),
      *ir::FindPass("ShapeArithmetic"),
      *ir::FindPass("DeadCode"),
      // Choose layouts, and then group the nodes into steps.
      AssignLayoutsPass(context),
  };
  const ir::FusionRules rules = FusionRulesFor(context);
  passes.push_back(FuseByteMeansPass(rules));
  std::ranges::move(ir::FusionPasses(rules), std::back_inserter(passes));
  // A sweep shares a long reduction among threads by itself, without copies.
  std::erase_if(
      passes, [](const ir::Pass& pass) { return pass.name == "ReduceSplit"; });
  passes.push_back(FuseExtremesPass(rules));
  passes.push_back(JoinSeparablePass(rules, context));
  passes.push_back(JoinProloguePass(rules));
  return passes;
}

}  // namespace

engine::Host MakeHost() {
  return {.kernels = Kernels(),
          .has_precision = HasPrecision,
          .preparation = Preparation,
          .lowering = Lowering,
          .check_lowered = CheckStoredLayouts};
}

}  // namespace ge::cpu
