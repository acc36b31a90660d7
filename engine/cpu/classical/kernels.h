#ifndef GEARSHIFT_ENGINE_CPU_CLASSICAL_KERNELS_H_
#define GEARSHIFT_ENGINE_CPU_CLASSICAL_KERNELS_H_

#include "engine/cpu/kernel_support.h"  // IWYU pragma: export

// Kernels for classical models, whose operands after the first are a table.
namespace ge::cpu {

void AddLookupKernels(KernelRegistry& registry);
void AddTreeEnsembleKernel(KernelRegistry& registry);

// Whether the table of `node` is constant, and the table itself.
absl::Status CheckConstantTable(const ir::Node& node,
                                const KernelContext& context);
absl::StatusOr<ir::Data> ReadTable(const ir::Node& node);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CLASSICAL_KERNELS_H_
