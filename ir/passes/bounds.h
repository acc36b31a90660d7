#ifndef GEARSHIFT_IR_PASSES_BOUNDS_H_
#define GEARSHIFT_IR_PASSES_BOUNDS_H_

#include <cstdint>
#include <vector>

#include "graph/graph.h"

namespace ge::ir {

// The constants that have data in `graph` and its subgraphs, each once.
std::vector<const Value*> WeightsOf(const Graph& graph);
int64_t ByteCount(const Constant& constant);

// What compiling a graph and its subgraphs may take. It grows with their
// weights, so that a small file can neither fill the memory nor take hours.
struct CompileBounds {
  static CompileBounds Of(const Graph& graph);

  int64_t memory_bytes;
  double folding_work;  // For PipelineOptions::folding_budget.
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_BOUNDS_H_
