#ifndef GEARSHIFT_GRAPH_GRAPH_H_
#define GEARSHIFT_GRAPH_GRAPH_H_

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/constant.h"  // IWYU pragma: export
#include "graph/op.h"        // IWYU pragma: export

namespace ge::ir {

class Node;
struct Declarations;

// Operand `index` of `node`.
struct Use {
  Node* node;
  size_t index;
};

// A graph input, a constant, or one result of a node. Assigned once, and owned
// by its graph.
class Value {
 public:
  std::string name;  // For people: it may be empty, and need not be unique.
  ValueType type;

  // Unique in the graph and below Graph::id_limit(), to index side tables.
  size_t id() const { return id_; }

  // Null for inputs and constants.
  Node* producer() const { return producer_; }
  size_t result_index() const { return result_index_; }
  // Null unless this is a constant.
  const ConstantPtr& constant() const { return constant_; }
  bool is_input() const { return producer_ == nullptr && !constant_; }

  // By nodes, in no particular order.
  const std::vector<Use>& uses() const { return uses_; }
  bool is_output() const { return output_count_ > 0; }
  bool is_used() const { return !uses_.empty() || is_output(); }
  // The node that holds the only use, or null. Being an output is a use.
  Node* sole_consumer() const;

 private:
  friend class Graph;

  size_t id_ = 0;
  Node* producer_ = nullptr;
  size_t result_index_ = 0;
  ConstantPtr constant_;
  std::vector<Use> uses_;
  int output_count_ = 0;
};

// An op applied to operands. Owned by its graph.
class Node {
 public:
  std::string name;  // For people: it may be empty, and need not be unique.
  // The names of the model's nodes that passes have folded into this one.
  std::vector<std::string> sources;

  // Unique in the graph and below Graph::id_limit(), to index side tables.
  size_t id() const { return id_; }

  const Op& op() const { return *op_; }
  const OpPtr& shared_op() const { return op_; }
  template <typename T>
  const T* As() const {
    return op_->As<T>();
  }
  template <typename T>
  bool Is() const {
    return As<T>() != nullptr;
  }

  // Absent optional operands are null.
  const Values& operands() const { return operands_; }
  Value* operand(size_t i) const {
    return i < operands_.size() ? operands_[i] : nullptr;
  }
  const Values& results() const { return results_; }
  Value* result(size_t i = 0) const { return results_[i]; }

 private:
  friend class Graph;

  size_t id_ = 0;
  OpPtr op_;
  Values operands_;
  std::vector<size_t> use_slots_;  // Where each operand lists this use.
  Values results_;
  std::list<Node>::iterator position_;
};

struct Input {
  Value* value;               // Its name is what callers feed it by.
  ConstantPtr default_value;  // Null if it must be fed.
};

struct Output {
  std::string name;
  Value* value;
};

// An editable graph in single-assignment form, its nodes in an order in which
// they can run. Edits take time in proportion to what they touch, and leave
// pointers to other nodes and values valid. It checks nothing: build with
// ir/builder.h and check with ir/verifier.h.
class Graph {
 public:
  std::string name;
  // What the model's author wrote about it, such as its labels.
  std::map<std::string, std::string> metadata;
  // These three are empty unless this graph is just what its bridge gave, so
  // Clone() drops them. The first imports the model again, for inputs of other
  // types than it declares. The second tells whether some value is taken to
  // have the rank that the model declares, which only a run can check.
  std::function<absl::StatusOr<Graph>(const Types& inputs, bool assume_ranks)>
      reimport;
  bool assumes_ranks = false;
  std::shared_ptr<const Declarations> declarations;

  Graph() = default;
  Graph(Graph&&) = default;
  Graph& operator=(Graph&&) = default;

  // Shares ops and constants with this graph; ids are not kept.
  Graph Clone() const;

  const std::vector<Input>& inputs() const { return inputs_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  const std::list<Node>& nodes() const { return nodes_; }
  std::list<Node>& nodes() { return nodes_; }
  // The constants in use, in order of first use.
  Values constants() const;
  size_t id_limit() const { return values_.size(); }

  Value* AddInput(std::string name, ValueType type,
                  ConstantPtr default_value = nullptr);
  Value* AddConstant(ConstantPtr constant, std::string name = "");
  // Goes before `before`, or last.
  Node* AddNode(OpPtr op, const Values& operands, Types result_types,
                Node* before = nullptr);
  void AddOutput(std::string name, Value* value);

  void SetOp(Node& node, OpPtr op) { node.op_ = std::move(op); }
  void SetOperand(Node& node, size_t index, Value* value);
  // There may be more or fewer of them than before.
  void SetOperands(Node& node, const Values& operands);
  void SetOutput(size_t index, Value* value);
  void ClearOutputs();
  // Nodes and outputs that read `from` read `to` instead.
  void ReplaceUses(Value& from, Value& to);
  void MoveBefore(Node& node, Node* before);

  // The node's results must be unused. It goes with them.
  void RemoveNode(Node& node);
  // Frees the constants that nothing reads; pointers to those values dangle.
  void RemoveUnusedConstants();
  // The same for one constant, which must be unused.
  void RemoveConstant(Value& value) { values_[value.id_].reset(); }

  // Restores a runnable order after edits that broke it, moving as little as it
  // can. Fails on a cycle.
  absl::Status SortNodes();

 private:
  Value* NewValue(ValueType type);

  std::vector<Input> inputs_;
  std::vector<Output> outputs_;
  std::list<Node> nodes_;
  // By id. Null for a removed value, and at the ids that nodes took.
  std::vector<std::unique_ptr<Value>> values_;
};

// node "proj" = MatMul(f32[8,64], f32[32,10]): how messages point at a node.
std::string Describe(const Node& node);
std::string Describe(std::string_view name, const Op& op,
                     const Operands& operands);

// Whether any operand or result holds strings.
bool TouchesStrings(const Node& node);

// The types of `values`, for Operands to view.
std::vector<const ValueType*> TypesOf(const Values& values);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_GRAPH_H_
