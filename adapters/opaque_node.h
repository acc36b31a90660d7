#ifndef GEARSHIFT_ADAPTERS_OPAQUE_NODE_H_
#define GEARSHIFT_ADAPTERS_OPAQUE_NODE_H_

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "adapters/node_context.h"

// Between a foreign node and the ir::Opaque node that keeps it whole.
namespace ge {

// How the reason starts of a node whose type is neither the bridge's nor a
// custom op's.
inline constexpr std::string_view kUnknownOperator = "unknown operator";

// Adds `node` as an Opaque node, with the types that the model declares.
// `reason` is InvalidArgument for a node that is invalid. `bridge` names the
// front end that could lower it just as it is, if any. Fails on a malformed
// subgraph.
absl::StatusOr<ir::Values> AddOpaqueNode(const ForeignNode& node,
                                         const absl::Status& reason,
                                         ir::Graph& graph,
                                         std::string_view bridge = "");

// Makes a subgraph that an Opaque node holds ready to be lowered. `captures`
// are the values for its last inputs.
using SubgraphOpener = absl::FunctionRef<std::shared_ptr<const ForeignGraph>(
    const ir::Graph& subgraph, ir::Values captures)>;

// The foreign node that the Opaque node `kept` was made from, with `operands`
// in place of its own.
absl::StatusOr<ForeignNode> ReadOpaqueNode(const ir::Node& kept,
                                           ir::Values operands,
                                           SubgraphOpener open);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_OPAQUE_NODE_H_
