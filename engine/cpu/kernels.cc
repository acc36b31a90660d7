#include "engine/cpu/kernels.h"

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep_program.h"
#include "graph/format_names.h"

namespace ge::cpu {

void AddKernels(KernelRegistry& registry) {
  AddAttentionKernels(registry);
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
  AddWindowKernels(registry);
  AddWinogradKernels(registry);
  AddSeparableKernels(registry);
}

Format BlockedFormat(Isa isa) {
  return *MakeFormat(FORMAT_NC1HWC0, /*groups=*/0, LanesOf(isa));
}

ir::FusionRules FusionRulesFor(const KernelContext& context) {
  return {.fusible =
              [&](const ir::Node& node) { return CanSweep(node, context.isa); },
          .takes_epilogue =
              [&](const ir::Node& node) {
                return SelectTunedKernel(node, engine::LayoutOf(node),
                                         context) != nullptr;
              }};
}

}  // namespace ge::cpu
