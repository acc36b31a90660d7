#ifndef GEARSHIFT_IR_EDIT_FREE_EXTENTS_H_
#define GEARSHIFT_IR_EDIT_FREE_EXTENTS_H_

#include <cstdint>
#include <map>
#include <string>

#include "base/status.h"
#include "graph/graph.h"

namespace ge::ir {

// The extents that some symbols had while they were still fixed.
using FormerExtents = std::map<std::string, int64_t, std::less<>>;

// Exporters and importers write fixed extents into the graph as constants, such
// as the 1 in Reshape(x, [1,2048]). Where `node` has such a constant for an
// axis that now depends on one of the symbols, this makes it follow the axis.
// It refuses a node that could be freed in several ways, or in none.
absl::Status FreeExtents(const FormerExtents& former, Graph& graph, Node& node);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EDIT_FREE_EXTENTS_H_
