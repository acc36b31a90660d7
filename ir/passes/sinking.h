#ifndef GEARSHIFT_IR_PASSES_SINKING_H_
#define GEARSHIFT_IR_PASSES_SINKING_H_

#include "absl/functional/function_ref.h"
#include "graph/graph.h"

namespace ge::ir::passes {

// Whether to move `mover`, a view or a transpose, past the elementwise node
// that reads it. It pays if that node can then fuse with what gives the mover's
// operand, or if a run of such nodes ends in one that `cancels` the mover.
bool IsWorthSinking(const Node& mover,
                    absl::FunctionRef<bool(const Node&)> cancels);

}  // namespace ge::ir::passes

#endif  // GEARSHIFT_IR_PASSES_SINKING_H_
