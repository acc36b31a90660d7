#ifndef GEARSHIFT_API_CORE_GRAPH_INDEX_H_
#define GEARSHIFT_API_CORE_GRAPH_INDEX_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "gearshift/gearshift.h"
#include "graph/graph.h"

namespace ge::api {

// The first of 2^32 handles that no other graph, builder or editor has.
uint64_t NewHandleRange();

// Numbers the nodes of a graph in order, and its values in the order in which
// they first appear. Equal graphs get equal numbers, whatever their ids are.
class GraphIndex {
 public:
  explicit GraphIndex(ir::GraphPtr graph);

  const ir::Graph& graph() const { return *graph_; }
  size_t value_count() const { return values_.size(); }
  size_t NumberOf(const ir::Value& value) const { return numbers_[value.id()]; }
  size_t NumberOf(const ir::Node& node) const { return numbers_[node.id()]; }

  Value HandleOf(const ir::Value& value) const {
    return Value{first_handle_ + NumberOf(value)};
  }
  // Null for a handle that is not this graph's.
  const ir::Value* Find(Value handle) const;
  // Null unless the value is an input with a default.
  ir::ConstantPtr DefaultOf(const ir::Value& value) const;

 private:
  ir::GraphPtr graph_;
  uint64_t first_handle_ = NewHandleRange();
  std::vector<const ir::Value*> values_;
  std::vector<size_t> numbers_;  // By id.
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_GRAPH_INDEX_H_
