#ifndef GEARSHIFT_API_CORE_GRAPH_BUILDER_H_
#define GEARSHIFT_API_CORE_GRAPH_BUILDER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "api/core/constant_labels.h"
#include "base/status.h"
#include "gearshift/gearshift.h"
#include "graph/graph.h"

namespace ge::api {

// A copy of a caller's tensor, unpacked, with the format that names its axes.
absl::StatusOr<ir::ConstantPtr> CopyAsConstant(const GeTensor& tensor);
// Another result of the node that gives `value`.
absl::StatusOr<ir::Value*> SiblingOf(const ir::Value& value, size_t index);

// Builds a graph from names and handles, all of which it checks. A step that
// fails changes nothing.
class GraphBuilder {
 public:
  GraphBuilder();

  absl::StatusOr<Value> AddInput(const std::string& name, DataType dtype,
                                 const std::vector<Dimension>& shape);
  // Copies the data, unpacked. Ops that need another format convert it.
  absl::StatusOr<Value> AddConstant(const GeTensor& tensor);
  // Gives the first result.
  absl::StatusOr<Value> AddOp(const std::string& op,
                              const std::vector<Value>& operands,
                              const ir::Attributes& attributes);
  // Another result of the node that gives `value`.
  absl::StatusOr<Value> ResultOf(Value value, size_t index);
  absl::Status AddOutput(const std::string& name, Value value);

  absl::StatusOr<ir::Graph> Build() const;

 private:
  Value Handle(ir::Value* value);
  absl::StatusOr<ir::Value*> Find(Value handle) const;

  ir::Graph graph_;
  // Each builder has its own range of handles, to tell those of others.
  uint64_t first_handle_;
  ir::Values values_;
  ConstantLabels labels_;
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_GRAPH_BUILDER_H_
