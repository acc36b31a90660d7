#ifndef GEARSHIFT_ENGINE_CPU_KERNELS_H_
#define GEARSHIFT_ENGINE_CPU_KERNELS_H_

#include "base/isa.h"
#include "engine/kernel_registry.h"
#include "ir/passes/pass.h"

// What the CPU executor offers the compiler.
namespace ge::cpu {

void AddKernels(engine::KernelRegistry& registry);

// The layout of images: NC1HWC0 with one vector for C0. The lanes past the last
// channel hold unspecified values, which no kernel lets into a real channel.
Format BlockedFormat(Isa isa);

// The groups that the kernels can run. They refer to `context`.
ir::FusionRules FusionRulesFor(const engine::KernelContext& context);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_KERNELS_H_
