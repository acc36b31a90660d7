#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PASSES_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PASSES_H_

#include "engine/compile/placement/placement.h"
#include "engine/kernel/options.h"
#include "engine/kernel/registry.h"
#include "ir/passes/pass.h"

// The two passes that a model needs if it uses accelerators. The CPU's passes
// run between them, and see each partition as one node with declared types.
namespace ge::engine {

// Chooses each node's device, compiles the partitions, and replaces each
// partition with an Offload node. The arguments must outlive the pass.
ir::Pass PlacePass(Placement& placement, const CompileOptions& options,
                   const KernelContext& context);

// Inserts Cast, TransData and Copy nodes where a value crosses the bus or
// changes its form. All readers of a value share them.
ir::Pass InsertTransfersPass();

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_PASSES_H_
