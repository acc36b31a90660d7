#ifndef GEARSHIFT_IR_EDIT_JOIN_H_
#define GEARSHIFT_IR_EDIT_JOIN_H_

#include <map>
#include <string>

#include "base/status.h"
#include "graph/graph.h"

namespace ge::ir {

// For each input of the second graph, the output of the first that feeds it.
using Links = std::map<std::string, std::string>;

// One graph that runs `first` and then `second`. Without `links`, each output
// feeds the input of its name, or else a lone output feeds a lone input.
//
// The inputs are those of `first`, then those of `second` that nothing feeds;
// two of one name are one, unless both have a default. The outputs are those of
// `first` that feed nothing, then those of `second`. Where both have a key of
// metadata, `second` counts.
absl::StatusOr<Graph> Join(const Graph& first, const Graph& second,
                           Links links = {});

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EDIT_JOIN_H_
