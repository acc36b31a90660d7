#ifndef GEARSHIFT_ENGINE_CPU_ATTENTION_KERNELS_H_
#define GEARSHIFT_ENGINE_CPU_ATTENTION_KERNELS_H_

#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// What every kernel of Attention needs.
absl::Status NeedsFloatQueries(const ir::Node& node);

// AddAttentionKernels() calls these.
void AddCacheKernels(KernelRegistry& registry);
void AddRotaryKernel(KernelRegistry& registry);
void AddStreamedAttentionKernel(KernelRegistry& registry);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ATTENTION_KERNELS_H_
