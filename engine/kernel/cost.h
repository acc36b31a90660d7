#ifndef GEARSHIFT_ENGINE_KERNEL_COST_H_
#define GEARSHIFT_ENGINE_KERNEL_COST_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/graph.h"

// How much work a node is, by its types.
namespace ge::engine {

// Where the types are not exact, the sizes are absent and the flops are 0.
struct StepCost {
  std::optional<int64_t> read_bytes;  // Operands, weights included.
  std::optional<int64_t> written_bytes;
  // As ir::Op::Flops() counts them, summed over the ops of a Fused node.
  double flops = 0;
};

StepCost CostOf(const ir::Node& node, const ir::Operands& operands,
                const ir::Types& results);

// The size of the value in the layout in which it is stored.
ir::Dim BytesOf(const ir::ValueType& type);

// Returns a pointer to each type, for ir::Operands to view.
std::vector<const ir::ValueType*> AddressesOf(const ir::Types& types);

// Calls `visit` for each node with the types that these inputs lead to.
absl::Status WalkWithTypes(
    const ir::Graph& graph, const ir::Operands& inputs,
    absl::FunctionRef<void(const ir::Node&, const ir::Operands&,
                           const ir::Types&)>
        visit);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_COST_H_
