#ifndef GEARSHIFT_ADAPTERS_INPUT_EXTENTS_H_
#define GEARSHIFT_ADAPTERS_INPUT_EXTENTS_H_

#include "graph/graph.h"

namespace ge {

// Gives each unknown extent of the inputs' tensors a symbol of its own.
void NameUnknownExtents(ir::Graph& graph);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_INPUT_EXTENTS_H_
