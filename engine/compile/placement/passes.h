#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PASSES_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PASSES_H_

#include "engine/compile/placement/placement.h"
#include "engine/kernel/options.h"
#include "engine/kernel/registry.h"
#include "ir/passes/pass.h"

// The two passes of a model that has accelerators. The CPU's own come between
// them, and see each partition as one node with declared types.
namespace ge::engine {

// Chooses each node's device, compiles the partitions, and puts an Offload in
// the place of each. It refers to its arguments.
ir::Pass PlacePass(Placement& placement, const CompileOptions& options,
                   const KernelContext& context);

// Puts Cast, TransData and Copy where a value crosses the bus or changes its
// form, each once for all its readers.
ir::Pass InsertTransfersPass();

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PASSES_H_
