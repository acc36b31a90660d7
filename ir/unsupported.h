#ifndef GEARSHIFT_IR_UNSUPPORTED_H_
#define GEARSHIFT_IR_UNSUPPORTED_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"
#include "graph/graph.h"

namespace ge::ir {

// The Opaque nodes of one foreign operator that share a reason.
struct Gap {
  std::string type;
  std::string reason;
  int64_t count = 0;
  std::string first_node;  // Its name, which may be empty.
  bool invalid = false;    // As in Opaque.
};

// What keeps `graph` and its subgraphs from running, in order of first
// appearance. Nodes that no output needs are left out. So are those that are
// opaque only because they follow a gap, unless there is nothing else.
std::vector<Gap> FindGaps(const Graph& graph);

// `Foo (2 nodes, first "a"): the reason`
std::string ToString(const Gap& gap);

// Fails with one message that lists every gap. If all of them are invalid
// nodes, the error is an InvalidArgument that describes the first.
absl::Status CheckSupported(const Graph& graph);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_UNSUPPORTED_H_
