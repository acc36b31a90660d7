#ifndef GEARSHIFT_IR_EDIT_NAMES_H_
#define GEARSHIFT_IR_EDIT_NAMES_H_

#include <map>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "graph/graph.h"

// Values and nodes by their names.
namespace ge::ir {

// Finds the values of a graph, which must outlive it and keep its names. The
// name of an output or an input counts first. Of other values that share a
// name the last one counts, since that is the result of a foreign operator that
// became several nodes.
class ValueNames {
 public:
  explicit ValueNames(const Graph& graph);

  // The errors give the nearest names.
  absl::StatusOr<Value*> Find(std::string_view name) const;
  // The last node of that name, or else the one that gives the value of that
  // name, or for an input one that reads it.
  absl::StatusOr<const Node*> FindNode(std::string_view name) const;

 private:
  const Graph& graph_;
  absl::flat_hash_map<std::string_view, Value*> values_;
  absl::flat_hash_map<std::string_view, const Node*> nodes_;
};

using Renaming = std::map<std::string, std::string>;

// A copy of `graph` in which the inputs, outputs, inner values and nodes that
// have one of the old names have the new one. The keys of a map follow it.
absl::StatusOr<Graph> Rename(const Graph& graph, const Renaming& names);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EDIT_NAMES_H_
