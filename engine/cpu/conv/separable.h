#ifndef GEARSHIFT_ENGINE_CPU_CONV_SEPARABLE_H_
#define GEARSHIFT_ENGINE_CPU_CONV_SEPARABLE_H_

#include "engine/cpu/kernel_support.h"

// A depthwise convolution runs as one step with the 1x1 convolutions before and
// after it, so that the wide images between them never leave a core's cache.
// These tell which steps can be joined so.
namespace ge::cpu {

bool CanLeadSeparable(const ir::Node& depthwise, const KernelContext& context);
// Whether another convolution can follow it inside one step.
bool HasLocalEpilogue(const ir::Node& step, const KernelContext& context);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_SEPARABLE_H_
