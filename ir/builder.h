#ifndef GEARSHIFT_IR_BUILDER_H_
#define GEARSHIFT_IR_BUILDER_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "graph/graph.h"      // IWYU pragma: export
#include "ir/ops/registry.h"  // IWYU pragma: export

namespace ge::ir {

// Adds nodes to a graph and infers their types:
//
//   Value* y = b.Emit(Relu{}, {b.Emit(Add{}, {x, b.Scalar(DT_FLOAT, 1)})});
//   GE_RETURN_IF_ERROR(b.status());
//
// The first failure is kept in status(). From then on nothing is added, and
// every method gives a placeholder of unknown type, never null.
class Builder {
 public:
  // Nodes go before `before`, or last.
  explicit Builder(Graph& graph, Node* before = nullptr)
      : graph_(graph), before_(before) {}

  Graph& graph() { return graph_; }
  const absl::Status& status() const { return status_; }
  // The name of the nodes that are added from now on.
  const std::string& node_name() const { return node_name_; }
  void set_node_name(std::string name) { node_name_ = std::move(name); }

  // Whether ir/emit.h reads a fixed extent with a node instead of writing it
  // down. Bridges do, so that the shapes of their graph can be changed later.
  bool reads_extents() const { return reads_extents_; }
  void set_reads_extents(bool reads) { reads_extents_ = reads; }

  // The first result.
  template <OpStruct T>
  Value* Emit(const T& op, const Values& operands) {
    return EmitAll(MakeOp(op), operands)[0];
  }
  // All results. After a failure, one placeholder.
  Values EmitAll(const OpPtr& op, Values operands);

  Value* Constant(const GeTensor& tensor);
  // `value` cast to `dtype`, of rank 0.
  Value* Scalar(DataType dtype, double value);
  // int64, of rank 0 and of rank 1.
  Value* Int(int64_t value);
  Value* Ints(const std::vector<int64_t>& values);

  // Copies the nodes of `body` with `inputs` for its inputs; gives its outputs.
  Values Inline(const Graph& body, const Values& inputs);

  // Records `error`, unless there already is one.
  Value* Fail(const absl::Status& error);
  // Hands over status() and starts afresh, to find further faults.
  absl::Status TakeStatus() { return std::exchange(status_, {}); }

 private:
  Graph& graph_;
  Node* before_;
  std::string node_name_;
  bool reads_extents_ = false;
  absl::Status status_;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_BUILDER_H_
