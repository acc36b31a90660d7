// Ensembles of trees.

#include "ir/ops/trees.h"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "adapters/onnx_export/constants.h"
#include "adapters/onnx_export/rules.h"
#include "formats/cast.h"
#include "graph/host_tensor.h"

namespace ge::onnx_export {
namespace {

using Combine = ir::TreeEnsemble::Combine;

// A node of one tree, in a list that starts with the root.
struct TreeNode {
  int32_t number;               // As the forest has it.
  std::array<int64_t, 2> next;  // The positions of the children of a branch.
};

// A branch that several nodes lead to is listed once, and a leaf each time.
std::vector<TreeNode> ListTree(const ir::Forest& forest, int32_t root) {
  std::vector<TreeNode> nodes = {{root}};
  std::unordered_map<int32_t, int64_t> positions;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].number < 0) continue;
    for (const size_t side : {0, 1}) {
      const int32_t child = forest.branches[nodes[i].number].next[side];
      const auto [entry, is_new] = positions.emplace(child, nodes.size());
      const bool is_listed = !is_new && child >= 0;
      nodes[i].next[side] = is_listed ? entry->second : std::ssize(nodes);
      if (!is_listed) nodes.push_back({child});
    }
  }
  return nodes;
}

// One vote for each target that the node votes for. A branch has none.
std::vector<std::pair<int32_t, double>> VotesOf(const ir::Forest& forest,
                                                int32_t node, Combine combine) {
  if (node >= 0) return {};
  std::map<int32_t, double> votes;
  for (int32_t i = forest.vote_starts[~node]; i < forest.vote_starts[~node + 1];
       ++i) {
    const double vote = forest.votes[i];
    const auto [entry, is_new] = votes.emplace(forest.vote_targets[i], vote);
    if (is_new) continue;
    double& held = entry->second;
    held = combine == Combine::kSum   ? held + vote
           : combine == Combine::kMin ? std::min(held, vote)
                                      : std::max(held, vote);
  }
  return {votes.begin(), votes.end()};
}

// What both operators list for each node or branch.
struct BranchLists {
  void Add(const ir::Forest& forest, int32_t node) {
    const bool is_branch = node >= 0;
    const int32_t test = is_branch ? forest.branches[node].test : 0;
    columns.push_back(is_branch ? forest.branches[node].column : 0);
    tests.push_back(test & ~ir::Forest::kNanPasses);
    nan_passes.push_back((test & ir::Forest::kNanPasses) != 0);
    thresholds.push_back(is_branch ? forest.thresholds[node] : 0);
  }

  // Trees that share branches each get a copy of them.
  bool Fit(Context& n) const {
    if (std::ssize(columns) <= ir::Forest::kMaxCount) return true;
    n.Refuse("the trees would have more than ", ir::Forest::kMaxCount,
             " nodes");
    return false;
  }

  void SetOn(OperatorBuilder& op) const {
    op.Ints("nodes_featureids", columns)
        .Ints("nodes_truenodeids", next[0])
        .Ints("nodes_falsenodeids", next[1])
        .Ints("nodes_missing_value_tracks_true", nan_passes);
  }

  std::vector<int64_t> columns;
  std::vector<uint8_t> tests;
  std::vector<int64_t> nan_passes;
  std::vector<double> thresholds;
  std::array<std::vector<int64_t>, 2> next;
};

// The operator that most tools read. Its result is always float32.
Value* EmitRegressor(Context& n, const ir::Forest& forest) {
  constexpr auto kModes =
      std::to_array<std::string_view>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                       "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"});
  constexpr auto kAggregates =
      std::to_array<std::string_view>({"SUM", "MIN", "MAX"});
  const auto [targets, combine] = n.op<ir::TreeEnsemble>();
  BranchLists lists;
  std::vector<std::string> modes;
  std::vector<int64_t> trees, ids, vote_trees, vote_ids, vote_targets;
  std::vector<double> votes;
  for (size_t tree = 0; tree < forest.roots.size() && lists.Fit(n); ++tree) {
    int64_t id = 0;
    for (const auto& [number, next] : ListTree(forest, forest.roots[tree])) {
      lists.Add(forest, number);
      for (const size_t side : {0, 1}) lists.next[side].push_back(next[side]);
      modes.emplace_back(number < 0 ? "LEAF" : kModes[lists.tests.back()]);
      trees.push_back(tree);
      ids.push_back(id++);
      for (const auto& [target, vote] : VotesOf(forest, number, combine)) {
        vote_trees.push_back(tree);
        vote_ids.push_back(ids.back());
        vote_targets.push_back(target);
        votes.push_back(vote);
      }
    }
  }
  OperatorBuilder op =
      n.Onnx("ai.onnx.ml.TreeEnsembleRegressor", {n.operand(0)});
  lists.SetOn(op);
  return op.Int("n_targets", targets)
      .String("aggregate_function", kAggregates[static_cast<int>(combine)])
      .Ints("nodes_treeids", trees)
      .Ints("nodes_nodeids", ids)
      .Strings("nodes_modes", modes)
      .Floats("nodes_values", lists.thresholds)
      .Ints("target_treeids", vote_trees)
      .Ints("target_nodeids", vote_ids)
      .Ints("target_ids", vote_targets)
      .Floats("target_weights", votes)
      .Emit();
}

// The lists of the newer operator, whose leaves have one vote each. A tree with
// more is listed once for each.
class EnsembleLists {
 public:
  EnsembleLists(Context& n, const ir::Forest& forest)
      : n_(n), forest_(forest), op_(n.op<ir::TreeEnsemble>()) {}

  Value* Emit() {
    for (const int32_t root : forest_.roots) {
      std::vector<TreeNode> nodes = ListTree(forest_, root);
      size_t most_votes = 0;
      for (const TreeNode& node : nodes) {
        most_votes = std::max(
            most_votes, VotesOf(forest_, node.number, op_.combine).size());
      }
      for (size_t i = 0; i < most_votes && lists_.Fit(n_); ++i) {
        AddTree(nodes, i);
      }
    }
    constexpr int kFirstAggregate = 1;  // After the average.
    OperatorBuilder op = n_.Onnx("ai.onnx.ml.TreeEnsemble", {n_.operand(0)});
    lists_.SetOn(op);
    return op.Since(5)
        .Int("n_targets", op_.targets)
        .Int("aggregate_function",
             kFirstAggregate + static_cast<int>(op_.combine))
        .Ints("tree_roots", roots_)
        .Tensor("nodes_modes",
                MakeTensor({std::ssize(lists_.tests)}, lists_.tests))
        .Tensor("nodes_splits", AsReals(lists_.thresholds))
        .Ints("nodes_trueleafs", are_leaves_[0])
        .Ints("nodes_falseleafs", are_leaves_[1])
        .Ints("leaf_targetids", targets_)
        .Tensor("leaf_weights", AsReals(votes_))
        .Emit();
  }

 private:
  absl::StatusOr<GeTensor> AsReals(const std::vector<double>& list) const {
    return CastTensor(MakeTensor({std::ssize(list)}, list), n_.dtype());
  }

  // A leaf that has no such vote casts one that changes nothing.
  void AddLeaf(int32_t node, size_t vote) {
    const auto votes = VotesOf(forest_, node, op_.combine);
    std::pair<int32_t, double> cast = {0, 0};
    if (vote < votes.size()) {
      cast = votes[vote];
    } else if (op_.combine != Combine::kSum && votes.empty()) {
      n_.Refuse("with min or max, every leaf must have a vote");
    } else if (op_.combine != Combine::kSum) {
      cast = votes[0];
    }
    targets_.push_back(cast.first);
    votes_.push_back(cast.second);
  }

  void AddTree(const std::vector<TreeNode>& nodes, size_t vote) {
    int64_t branches = std::ssize(lists_.columns);
    roots_.push_back(branches);
    std::vector<int64_t> numbers;  // Among all branches, or all leaves.
    for (const TreeNode& node : nodes) {
      numbers.push_back(node.number < 0 ? std::ssize(votes_) : branches++);
      if (node.number < 0) AddLeaf(node.number, vote);
    }
    for (const TreeNode& node : nodes) {
      // A lone leaf gets a branch that leads to it both ways.
      if (node.number < 0 && nodes.size() > 1) continue;
      lists_.Add(forest_, node.number);
      for (const size_t side : {0, 1}) {
        lists_.next[side].push_back(numbers[node.next[side]]);
        are_leaves_[side].push_back(nodes[node.next[side]].number < 0);
      }
    }
  }

  Context& n_;
  const ir::Forest& forest_;
  const ir::TreeEnsemble& op_;
  BranchLists lists_;
  std::vector<int64_t> roots_;
  std::array<std::vector<int64_t>, 2> are_leaves_;
  std::vector<int64_t> targets_;
  std::vector<double> votes_;
};

absl::StatusOr<ir::Forest> ReadForest(const ir::Node& node) {
  ir::Data table;
  for (const Value* operand : std::span(node.operands()).subspan(1)) {
    if (!operand->constant())
      return Unimplemented("the trees must be constants");
    GE_ASSIGN_OR_RETURN(table.emplace_back(), ReadOnce(operand->constant()));
  }
  return ir::Forest::Read(*node.As<ir::TreeEnsemble>(), table);
}

Value* LowerTreeEnsemble(Context& n) {
  const absl::StatusOr<ir::Forest> forest = ReadForest(n.node());
  if (!forest.ok()) return n.Fail(forest.status());
  if (forest->roots.empty() || forest->votes.empty()) {
    return emit::Full(
        n, n.dtype(),
        {emit::Extent(n, n.operand(0), 0), n.op<ir::TreeEnsemble>().targets},
        0);
  }
  // The newer operator has replaced the older one.
  return n.dtype() == DT_FLOAT && n.opset(kMlDomain) < 5
             ? EmitRegressor(n, *forest)
             : EnsembleLists(n, *forest).Emit();
}

}  // namespace

void AddTreeRules(Rules& rules) {
  rules.Add({"TreeEnsemble"}, LowerTreeEnsemble);
}

}  // namespace ge::onnx_export
