#ifndef GEARSHIFT_IR_DOT_H_
#define GEARSHIFT_IR_DOT_H_

#include <functional>
#include <string>

#include "graph/graph.h"

namespace ge::ir {

// More lines to show for a node, such as its kernel and device; may be
// empty. It is not asked about the nodes inside a Fused one.
using NodeNote = std::function<std::string(const Node&)>;

struct DotOptions {
  // Draws only the part around this node, or around the node of this value.
  std::string around;
  // The most nodes to draw. 0 is 30 with `around`, and all without it.
  int64_t nodes = 0;
  // Otherwise the nodes that only compute shapes are left out, and what they
  // give is listed like a constant.
  bool shape_arithmetic = false;
  NodeNote note;
};

// The graph in Graphviz's DOT language. Edges show types and layouts, constants
// are listed in the nodes that read them, and subgraphs are clusters. Long
// names are shortened, and bytes that cannot be shown are written as \xNN.
absl::StatusOr<std::string> ToDot(const Graph& graph,
                                  const DotOptions& options = {});

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_DOT_H_
