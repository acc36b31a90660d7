#ifndef GEARSHIFT_ADAPTERS_PADDLE_LOWERING_H_
#define GEARSHIFT_ADAPTERS_PADDLE_LOWERING_H_

#include "adapters/paddle/parameters.h"
#include "adapters/paddle/program.h"

namespace ge::paddle {

// The graph of `program` for inputs of these types, in the order of their
// columns. Unknown extents get symbols.
absl::StatusOr<ir::Graph> Lower(const Program& program,
                                const Parameters& parameters,
                                const ir::Types& input_types);

// Gives a scalar result the shape [1] where the program recorded that.
absl::Status Conform(const ForeignNode& node, ir::Values& results,
                     ir::Graph& graph);

}  // namespace ge::paddle

#endif  // GEARSHIFT_ADAPTERS_PADDLE_LOWERING_H_
