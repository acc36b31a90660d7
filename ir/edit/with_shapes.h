#ifndef GEARSHIFT_IR_EDIT_WITH_SHAPES_H_
#define GEARSHIFT_IR_EDIT_WITH_SHAPES_H_

#include <map>
#include <string>

#include "base/status.h"
#include "graph/graph.h"

namespace ge::ir {

// By the name of an input, its shape. A symbol's name, with one dimension,
// stands for that symbol in all inputs.
using NamedShapes = std::map<std::string, Dims>;

// A copy of `graph` whose inputs have these shapes, which may fix, free, change
// or rename their dimensions. Other inputs follow where they share a symbol.
// Refuses a change that the graph's nodes cannot follow, and names the node.
absl::StatusOr<Graph> WithShapes(const Graph& graph, const NamedShapes& shapes);

// The same by position, for inputs that need no names.
absl::StatusOr<Graph> WithInputTypes(const Graph& graph, const Types& wanted);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EDIT_WITH_SHAPES_H_
