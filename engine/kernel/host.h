#ifndef GEARSHIFT_ENGINE_KERNEL_HOST_H_
#define GEARSHIFT_ENGINE_KERNEL_HOST_H_

#include "engine/kernel/registry.h"
#include "ir/passes/pass.h"

namespace ge::engine {

// What the host processor offers the compiler. The host is not an Executor,
// because it also computes shapes, converts values, and runs every node that no
// executor takes.
struct Host {
  // The reference of every op, and the tuned kernels.
  KernelRegistry kernels;

  // Whether products can round their float32 operands to `precision`.
  bool (*has_precision)(DataType precision, const Processor& processor);

  // Chooses the types in which nodes compute. These passes run as soon as it is
  // known which nodes are the host's.
  ir::Passes (*preparation)(const KernelContext& context);
  // Rewrites the host's nodes until each is one step of a run. The passes refer
  // to `context`.
  ir::Passes (*lowering)(const KernelContext& context);

  // Checks that the kernels can run a lowered graph that came from a file.
  absl::Status (*check_lowered)(const ir::Graph& graph,
                                const KernelContext& context);
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_HOST_H_
