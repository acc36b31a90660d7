#ifndef GEARSHIFT_API_CORE_AXIS_MAP_H_
#define GEARSHIFT_API_CORE_AXIS_MAP_H_

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "graph/graph.h"

namespace ge::api {

// The format in which `op` reads an operand of this rank; ND if any will do.
Format ReadFormat(const ir::Op& op, size_t operand, int64_t rank);

// Follows axes through a graph and its subgraphs, in both directions, from the
// ops that name them to the values that share them. The values must outlive it.
class AxisMap {
 public:
  AxisMap() = default;
  explicit AxisMap(const ir::Graph& graph) { Add(graph); }

  void Add(const ir::Node& node);

  // What the ops tell, or else the formats of other inputs and constants. ND if
  // they tell nothing, or disagree.
  Format FormatOf(const ir::Value& value) const;

  // The values that meet a convolution or pool with no axis moved on the way.
  std::set<const ir::Value*> ChannelsFirstValues() const;

 private:
  // Axis i of `to` is axis `axes[i]` of the value that has the link.
  struct Link {
    const ir::Value* to;
    std::vector<int64_t> axes;
  };

  void Add(const ir::Graph& graph);
  void AddBody(const ir::Node& node, const ir::Graph& body);
  // Without `axes`, each stays in its place.
  void Join(const ir::Value* from, const ir::Value* to,
            std::vector<int64_t> axes = {});

  std::map<const ir::Value*, std::vector<Link>> links_;
  std::multimap<const ir::Value*, Format> named_by_ops_;
  std::set<const ir::Value*> images_;  // Ops take these channels first.
  std::set<const ir::Graph*> graphs_;
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_AXIS_MAP_H_
