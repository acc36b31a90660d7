#ifndef GEARSHIFT_API_CORE_INPUT_FORMATS_H_
#define GEARSHIFT_API_CORE_INPUT_FORMATS_H_

#include <vector>

#include "base/status.h"
#include "graph/graph.h"

namespace ge::api {

// The order of each input's axes: the one that it declares, or else the one in
// which convolutions and pools read it. ND where the graph does not tell.
std::vector<Format> FindInputFormats(const ir::Graph& graph);

// Refuses a constant or default, as a text file may have one, that would be
// read in another format than the one it is labelled with.
absl::Status CheckWeightFormats(const ir::Graph& graph);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_INPUT_FORMATS_H_
