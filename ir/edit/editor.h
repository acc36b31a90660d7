#ifndef GEARSHIFT_IR_EDIT_EDITOR_H_
#define GEARSHIFT_IR_EDIT_EDITOR_H_

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/status.h"
#include "graph/graph.h"
#include "ir/edit/retype.h"

namespace ge::ir {

// Edits a graph in any order, where the Rewriter visits it from first to last.
//
// An edit of a node is checked against that node at once, and changes nothing
// if it fails. What it means for later nodes is worked out when their types are
// needed, and reported by Build(), so several edits may have to fit together.
// Nothing is freed before that, so all pointers stay valid. An edit takes time
// in proportion to what it touches.
class Editor {
 public:
  explicit Editor(const Graph& source);

  const Graph& graph() const { return graph_; }
  std::map<std::string, std::string>& metadata() { return graph_.metadata; }
  // The editor's own copy of a value or node of the source.
  Value* TwinOf(const Value& value) const { return twins_[value.id()]; }
  Node* TwinOf(const Node& node) const {
    return TwinOf(*node.result())->producer();
  }

  absl::StatusOr<Value*> AddInput(const std::string& name, ValueType type,
                                  ConstantPtr default_value = nullptr);
  // Build() fails if it is still needed. The keys of a map go with it, as they
  // do with an output.
  absl::Status RemoveInput(const std::string& name);
  // Adds the output, or gives an existing one another value.
  absl::Status SetOutput(const std::string& name, Value& value);
  absl::Status RemoveOutput(const std::string& name);

  Value* AddConstant(ConstantPtr constant, std::string name = "");
  absl::StatusOr<Values> AddNode(const OpPtr& op, Values operands);
  // Copies `callee`, adapted to the shapes of `arguments`, and gives its
  // outputs. A missing or null argument takes its input's default.
  absl::StatusOr<Values> Call(const Graph& callee, Values arguments);

  // Gives the node another op or other operands, and as many results as before.
  absl::Status Change(Node& node, const OpPtr& op, Values operands);
  // What reads `old` reads `heir` instead, except for the nodes that `heir`
  // itself needs. If it has no name, `heir` takes that of `old`.
  void Replace(Value& old, Value& heir);
  // For a node whose results nothing will read again. It stops reading its
  // operands, so that later edits of those need not look at it.
  void Detach(Node& node);
  ConstantPtr DefaultOf(const Value& value) const;
  absl::Status SetDefault(const Value& value, ConstantPtr data);
  absl::Status Rename(Value& value, const std::string& name);

  // Makes the type of `value` reflect the edits so far.
  void Settle(const Value* value);

  // Leaves out what no output needs, and the inputs that were replaced and are
  // no longer read. Editing may go on, after a failure too.
  absl::StatusOr<Graph> Build();

 private:
  // Each node has a higher level than those that it reads from. Levels start
  // far apart, so that new nodes fit between and nothing has to move.
  using Level = int64_t;
  using Entry = std::pair<Level, Node*>;

  Level LevelOf(const Value* value) const;
  Level LevelAbove(const Values& operands) const;
  void Raise(Node& node, Level level);
  // The nodes from `level` up that `value` needs, its producer included.
  std::set<const Node*> Ancestors(const Value* value, Level level) const;
  void MarkReadersStale(const Value& value);
  void SettleUpTo(Level level);
  absl::StatusOr<TypedOp> Check(const std::string& name, const OpPtr& op,
                                const Values& operands);
  absl::StatusOr<Values> Inline(const Graph& callee, const Values& arguments);
  absl::Status CheckInputName(const std::string& name) const;

  Graph graph_;
  Values twins_;               // By the id in the source.
  std::vector<Level> levels_;  // By id.
  std::set<Entry> stale_;      // The nodes with an operand of a new type.
  std::map<const Node*, absl::Status> faults_;
  // Those of the inputs that have not been removed.
  std::map<std::string, const Value*> input_names_;
  std::set<const Value*> removed_inputs_;
  std::set<const Value*> replaced_inputs_;
  std::map<const Value*, ConstantPtr> defaults_;
  std::map<std::string, size_t> output_positions_;
  std::set<size_t> removed_outputs_;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_EDIT_EDITOR_H_
