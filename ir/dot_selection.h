#ifndef GEARSHIFT_IR_DOT_SELECTION_H_
#define GEARSHIFT_IR_DOT_SELECTION_H_

#include <cstdint>
#include <vector>

#include "graph/graph.h"

// Which nodes a drawing shows. The results are indexed by id.
namespace ge::ir {

// The nodes that make a few numbers from shapes alone, unless an output is one
// of their results.
std::vector<bool> FindShapeArithmetic(const Graph& graph);

// Up to `count` of the nodes that are not `folded`: those nearest to `centre`,
// or without one, the first.
std::vector<bool> FindNeighbours(const Graph& graph, const Node* centre,
                                 int64_t count,
                                 const std::vector<bool>& folded);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_DOT_SELECTION_H_
