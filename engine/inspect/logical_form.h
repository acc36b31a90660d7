#ifndef GEARSHIFT_ENGINE_INSPECT_LOGICAL_FORM_H_
#define GEARSHIFT_ENGINE_INSPECT_LOGICAL_FORM_H_

#include "base/status.h"
#include "graph/graph.h"

// References know nothing of storage forms. These take them away, so that a
// compiled graph, or one step of it, can be evaluated.
namespace ge::engine {

// The same elements in row-major order of the logical shape.
absl::StatusOr<ir::Data> ToLogical(ir::Arguments data);

// A copy without TransData nodes, for inputs in logical form.
absl::StatusOr<ir::Graph> ToLogical(const ir::Graph& graph);

// The logical results of `node` for operands in any storage form.
absl::StatusOr<ir::Data> EvaluateLogically(const ir::Node& node,
                                           ir::Arguments operands);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_INSPECT_LOGICAL_FORM_H_
