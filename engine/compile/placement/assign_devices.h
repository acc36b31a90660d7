#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_ASSIGN_DEVICES_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_ASSIGN_DEVICES_H_

#include <map>
#include <string>
#include <vector>

#include "engine/compile/placement/placement.h"
#include "engine/kernel/registry.h"

namespace ge::engine {

struct Choice {
  const Accelerator* accelerator = nullptr;  // Null for the CPU.
  std::string reason;
};
using Choices = std::vector<Choice>;  // Indexed by node id.

// Gives each node the device that its pin names, or else the one that makes a
// run cheapest, copies included. The nodes of `barred` stay on the CPU, for the
// reason given there. Fails where a node is pinned by name to a device that
// cannot run it.
absl::StatusOr<Choices> AssignDevices(
    const ir::Graph& graph, const Placement& placement,
    const KernelContext& context,
    const std::map<const ir::Node*, std::string>& barred);

// The form in which `executor` takes an operand, or gives a result, of `node`.
// A form that would change nothing is always returned as Form().
Form OperandFormOf(const Executor& executor, const ir::Node& node,
                   size_t index);
Form ResultFormOf(const Executor& executor, const ir::Node& node, size_t index);

// Whether `value` holds extents that the executor takes without a copy.
bool IsFixedExtent(const Executor& executor, const ir::Value& value);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_ASSIGN_DEVICES_H_
