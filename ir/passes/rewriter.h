#ifndef GEARSHIFT_IR_PASSES_REWRITER_H_
#define GEARSHIFT_IR_PASSES_REWRITER_H_

#include <functional>
#include <initializer_list>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ir/builder.h"         // IWYU pragma: export
#include "ir/passes/pattern.h"  // IWYU pragma: export

namespace ge::ir {

// How a pass edits a graph. Most passes are rules, which look at one node, the
// root, and at what computes its operands:
//
//   // x * Sigmoid(x) => Silu(x)
//   void RecognizeSilu(Node& root, Rewriter& rewriter) {
//     Value* x = nullptr;
//     if (rewriter.Match(root, Is<Mul>({&x, Is<Sigmoid>({&x})}))) {
//       rewriter.Collapse(Silu{}, {x});
//     }
//   }
class Rewriter {
 public:
  using Rule = std::function<void(Node& root, Rewriter& rewriter)>;

  explicit Rewriter(Graph& graph, double* folding_budget = nullptr)
      : graph_(graph), folding_budget_(folding_budget) {}

  const Graph& graph() const { return graph_; }
  bool changed() const { return changed_; }
  // As in PipelineOptions.
  double* folding_budget() const { return folding_budget_; }
  // For a pass that is not made of rules. Counts as a change.
  Graph& Edit() {
    changed_ = true;
    return graph_;
  }
  // Graph::ReplaceUses(), without its search through the outputs.
  void ReplaceUses(Value& from, Value& to);

  // Offers each node in order to each rule, until one replaces it, and then the
  // nodes of the replacement. Nodes that touch a value with a storage form, or
  // that compute on strings in a run, are passed over. The rest of this class
  // is for the rules.
  absl::Status Apply(std::initializer_list<Rule> rules);

  // Matches(), which also notes the nodes for Collapse().
  bool Match(Value* value, const Pattern& pattern);
  bool Match(Node& node, const Pattern& pattern);
  // Whether only matched nodes read what the matched nodes other than the root
  // compute.
  bool CanCollapse() const;

  // Adds nodes before the root. They go again unless they replace it.
  Builder& builder();
  template <OpStruct T>
  Value* Emit(const T& op, const Values& operands) {
    return builder().Emit(op, operands);
  }

  // What read the root's results reads `results` instead. They inherit names
  // and what was known about types; nodes and constants left unused are freed,
  // and the names of those nodes become Node::sources of the replacement.
  // Does nothing if the builder has failed.
  void Replace(const Values& results);
  void Replace(Value* result) { Replace(Values{result}); }
  template <OpStruct T>
  void Replace(const T& op, const Values& operands) {
    Replace(builder().EmitAll(MakeOp(op), operands));
  }
  // Replace(), unless an intermediate of the match is needed elsewhere.
  template <OpStruct T>
  void Collapse(const T& op, const Values& operands) {
    if (CanCollapse()) Replace(op, operands);
  }

  // States more about a result of the root. Its readers are inferred again.
  void Refine(Value& result, ValueType type);
  // Refines the results of `node` with what its operands now imply.
  void RefreshTypes(Node& node);

  // The data of a constant. Null for any other value, and for a weight saved
  // without data; a damaged weight also fails the pass.
  const GeTensor* Read(const Value* value);

  // An axis of a graph input whose extent is `symbol`, or null.
  struct InputAxis {
    Value* input;
    int64_t axis;
  };
  const InputAxis* FindSymbol(const std::string& symbol);

 private:
  using Position = std::list<Node>::iterator;
  struct Pending {
    Position position;
    size_t id;  // Tells whether the node is still there.
  };

  class IdSet {
   public:
    void Insert(size_t id);
    bool Contains(size_t id) const { return id < bits_.size() && bits_[id]; }

   private:
    std::vector<bool> bits_;
  };

  void Visit(Position position, std::initializer_list<Rule> rules);
  std::vector<Pending> AddedNodes() const;
  void HandOver(Value& old, Value& heir);
  void MarkUsersStale(const Value& value);
  // Gives the names of the nodes that it removes.
  std::vector<std::string> RemoveIfUnused(Node& start);

  Graph& graph_;
  double* folding_budget_;
  bool changed_ = false;
  absl::Status status_;
  // Both are filled on first use.
  std::vector<std::vector<size_t>> output_indices_;  // By value id.
  std::optional<std::map<std::string, InputAxis>> symbols_;

  // Of the current call of Apply().
  std::vector<Pending> pending_;  // The next node is the last.
  IdSet removed_;
  IdSet stale_;  // Nodes with an operand whose type has changed.

  // Of the current call of a rule.
  Position root_;
  bool replaced_ = false;
  size_t first_new_id_ = 0;
  std::optional<Builder> builder_;
  std::vector<Node*> matched_;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_REWRITER_H_
