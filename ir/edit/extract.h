#ifndef GEARSHIFT_IR_EDIT_EXTRACT_H_
#define GEARSHIFT_IR_EDIT_EXTRACT_H_

#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "graph/graph.h"

// Copying a part of a graph. The copy shares the weights.
namespace ge::ir {

// By id, the nodes and values that `outputs` need if `inputs` are given.
std::vector<bool> FindNeeded(const Graph& graph, std::span<const Input> inputs,
                             std::span<const Output> outputs);

// What `outputs` need of `graph`, back to `inputs`, which may be any of its
// values and keep their types. Fails if they need another input of `graph`.
absl::StatusOr<Graph> CopyBetween(const Graph& graph,
                                  std::span<const Input> inputs,
                                  std::span<const Output> outputs);

// The same by names. No `outputs` stands for the graph's. No `inputs` stands
// for those of the graph's that are needed, and one that has a default need
// never be listed.
absl::StatusOr<Graph> Extract(const Graph& graph,
                              std::span<const std::string> inputs,
                              std::span<const std::string> outputs);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EDIT_EXTRACT_H_
