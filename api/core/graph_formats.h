#ifndef GEARSHIFT_API_CORE_GRAPH_FORMATS_H_
#define GEARSHIFT_API_CORE_GRAPH_FORMATS_H_

#include <vector>

#include "api/core/labels.h"
#include "base/status.h"
#include "graph/graph.h"

namespace ge::api {

// The order of each input's axes: the one that it declares, or else the one
// that follows from the graph.
std::vector<InputFormat> FindInputFormats(const ir::Graph& graph);

// Refuses an input or constant that would be read in another format than the
// one it is labelled with.
absl::Status CheckFormats(const ir::Graph& graph);

// Declares the formats of inputs that `original` tells, and `rewritten` does
// not.
void KeepInputFormats(const ir::Graph& original, ir::Graph& rewritten);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_GRAPH_FORMATS_H_
