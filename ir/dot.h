#ifndef GEARSHIFT_IR_DOT_H_
#define GEARSHIFT_IR_DOT_H_

#include <functional>
#include <string>

#include "graph/graph.h"

namespace ge::ir {

// More lines to show for a node, such as its kernel and device; may be
// empty. It is not asked about the nodes inside a Fused one.
using NodeNote = std::function<std::string(const Node&)>;

// The graph in Graphviz's DOT language. Edges show types and layouts, constants
// are listed in the nodes that read them, and subgraphs are clusters. Long
// names are shortened, and bytes that cannot be shown are written as \xNN.
std::string ToDot(const Graph& graph, const NodeNote& note = nullptr);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_DOT_H_
