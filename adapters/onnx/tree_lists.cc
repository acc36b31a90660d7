#include "adapters/onnx/tree_lists.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <tuple>
#include <unordered_set>

namespace ge::onnx {
namespace {

// By the numbers of the tests.
constexpr auto kTestNames =
    std::to_array<std::string_view>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE",
                                     "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"});

bool CheckLengths(NodeContext& n, std::string_view what,
                  std::initializer_list<size_t> lengths) {
  if (std::min(lengths) != std::max(lengths)) {
    n.Invalid("the lists of ", what, " must have one length, got ",
              StrJoin(lengths, ", "));
  }
  return n.ok();
}

std::vector<int64_t> GetNanFlags(NodeContext& n, size_t count) {
  n.Ignore("nodes_hitrates");
  n.Ignore("nodes_hitrates_as_tensor");
  std::vector<int64_t> flags = n.GetInts("nodes_missing_value_tracks_true");
  flags.resize(count);
  return flags;
}

// Finds the position of a node from the numbers of its tree and its own.
class NodeFinder {
 public:
  NodeFinder(NodeContext& n, const std::vector<int64_t>& trees,
             const std::vector<int64_t>& ids)
      : n_(n) {
    for (size_t i = 0; i < ids.size(); ++i)
      sorted_.emplace_back(trees[i], ids[i], i);
    if (!std::ranges::is_sorted(sorted_)) std::ranges::sort(sorted_);
  }

  size_t Find(int64_t tree, int64_t id) const {
    const auto found = std::ranges::lower_bound(sorted_, Entry(tree, id, 0));
    if (found != sorted_.end() && std::get<0>(*found) == tree &&
        std::get<1>(*found) == id) {
      return std::get<2>(*found);
    }
    if (n_.ok()) n_.Invalid("tree ", tree, " has no node ", id);
    return 0;
  }

 private:
  using Entry = std::tuple<int64_t, int64_t, size_t>;

  NodeContext& n_;
  std::vector<Entry> sorted_;
};

// Lists branches as ir::TreeEnsemble needs them: each after its children.
class BranchOrder {
 public:
  BranchOrder(NodeContext& n, const TreeLists& lists)
      : n_(n),
        lists_(lists),
        numbers_(lists.branches.size()),
        is_open_(numbers_.size()) {}

  // Adds the tree under `root` and gives its number. Trees may be deeper than
  // the call stack.
  int32_t Add(int64_t root) {
    std::vector<int64_t> path;
    Visit(root, path);
    while (!path.empty() && n_.ok()) {
      const TreeLists::Branch& branch = lists_.branches[path.back()];
      if (Visit(branch.next[0], path) || Visit(branch.next[1], path) ||
          !n_.ok())
        continue;
      numbers_[path.back()] = Append(branch);
      path.pop_back();
    }
    return n_.ok() ? NumberOf(root) : 0;
  }

  std::vector<int32_t> rows;
  std::vector<double> thresholds;

 private:
  // Puts `node` on the path, unless it is a leaf or has been added.
  bool Visit(int64_t node, std::vector<int64_t>& path) {
    if (node < -lists_.leaves || node >= std::ssize(numbers_)) {
      n_.Invalid("the trees have no ", node < 0 ? "leaf " : "branch ",
                 node < 0 ? ~node : node);
      return false;
    }
    if (node < 0 || numbers_[node]) return false;
    if (is_open_[node]) n_.Invalid("a tree has a cycle");
    is_open_[node] = true;
    path.push_back(node);
    return true;
  }

  int32_t NumberOf(int64_t node) const {
    return node < 0 ? static_cast<int32_t>(node) : numbers_[node].value_or(0);
  }

  // A test for membership becomes a chain of tests for equality.
  int32_t Append(const TreeLists::Branch& branch) {
    const auto column =
        static_cast<int32_t>(std::clamp<int64_t>(branch.column, -1, INT32_MAX));
    const int32_t test =
        branch.test == TreeLists::kIsMember ? ir::Forest::kEqual : branch.test;
    int32_t failing = NumberOf(branch.next[1]);
    for (int64_t i = 0; i < branch.count; ++i) {
      const bool nan_passes = branch.nan_passes && i + 1 == branch.count;
      rows.insert(rows.end(),
                  {column, test + (nan_passes ? ir::Forest::kNanPasses : 0),
                   NumberOf(branch.next[0]), failing});
      failing = static_cast<int32_t>(thresholds.size());
      thresholds.push_back(lists_.thresholds[branch.first + i]);
    }
    return failing;
  }

  NodeContext& n_;
  const TreeLists& lists_;
  std::vector<std::optional<int32_t>> numbers_;
  std::vector<bool> is_open_;
};

}  // namespace

std::vector<double> GetListOrTensor(NodeContext& n, const std::string& name) {
  std::vector<double> list = n.GetFloats(name);
  return list.empty() ? GetTensorNumbers(n, name + "_as_tensor") : list;
}

TreeLists TreeLists::FromNodeIds(NodeContext& n, const std::string& prefix) {
  TreeLists lists = {.thresholds = GetListOrTensor(n, "nodes_values")};
  const std::vector<int64_t> trees = n.GetInts("nodes_treeids");
  const std::vector<int64_t> ids = n.GetInts("nodes_nodeids");
  const std::vector<int64_t> columns = n.GetInts("nodes_featureids");
  const std::vector<std::string> modes = n.GetStrings("nodes_modes");
  const std::vector<int64_t> passing = n.GetInts("nodes_truenodeids");
  const std::vector<int64_t> failing = n.GetInts("nodes_falsenodeids");
  const std::vector<int64_t> nan_flags = GetNanFlags(n, ids.size());
  const std::vector<int64_t> vote_trees = n.GetInts(prefix + "_treeids");
  const std::vector<int64_t> vote_nodes = n.GetInts(prefix + "_nodeids");
  const std::vector<int64_t> targets = n.GetInts(prefix + "_ids");
  const std::vector<double> weights = GetListOrTensor(n, prefix + "_weights");
  if (!CheckLengths(
          n, "nodes",
          {trees.size(), ids.size(), columns.size(), modes.size(),
           passing.size(), failing.size(), lists.thresholds.size()}) ||
      !CheckLengths(n, "votes",
                    {vote_trees.size(), vote_nodes.size(), targets.size(),
                     weights.size()})) {
    return {};
  }
  if (ids.empty()) {
    n.Invalid("the trees have no nodes");
    return {};
  }

  std::vector<int64_t> nodes;  // By position.
  std::unordered_set<int64_t> seen;
  int64_t branches = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    nodes.push_back(modes[i] == "LEAF" ? ~lists.leaves++ : branches++);
    if (seen.insert(trees[i]).second) lists.roots.push_back(nodes.back());
  }
  const NodeFinder finder(n, trees, ids);
  for (int64_t i = 0; i < std::ssize(ids) && n.ok(); ++i) {
    if (nodes[i] < 0) continue;
    const auto* test = std::ranges::find(kTestNames, modes[i]);
    if (test == kTestNames.end())
      n.Invalid(Quoted(modes[i]), " is not a mode of a node");
    lists.branches.push_back({columns[i],
                              static_cast<int32_t>(test - kTestNames.begin()),
                              nan_flags[i] == 1,
                              i,
                              1,
                              {nodes[finder.Find(trees[i], passing[i])],
                               nodes[finder.Find(trees[i], failing[i])]}});
  }
  for (size_t i = 0; i < weights.size(); ++i) {
    // Some exporters give votes to branches too, where they mean nothing.
    const int64_t node = nodes[finder.Find(vote_trees[i], vote_nodes[i])];
    if (node < 0) lists.votes.push_back({~node, targets[i], weights[i]});
  }
  return lists;
}

TreeLists TreeLists::FromPositions(NodeContext& n) {
  TreeLists lists = {.roots = n.GetInts("tree_roots"),
                     .thresholds = GetTensorNumbers(n, "nodes_splits")};
  const std::vector<int64_t> columns = n.GetInts("nodes_featureids");
  const std::vector<double> modes = GetTensorNumbers(n, "nodes_modes");
  const std::array ids = {n.GetInts("nodes_truenodeids"),
                          n.GetInts("nodes_falsenodeids")};
  const std::array are_leaves = {n.GetInts("nodes_trueleafs"),
                                 n.GetInts("nodes_falseleafs")};
  const std::vector<int64_t> nan_flags = GetNanFlags(n, modes.size());
  const std::vector<int64_t> targets = n.GetInts("leaf_targetids");
  const std::vector<double> weights = GetTensorNumbers(n, "leaf_weights");
  const std::vector<double> members = GetTensorNumbers(n, "membership_values");
  if (!CheckLengths(
          n, "nodes",
          {columns.size(), modes.size(), lists.thresholds.size(), ids[0].size(),
           ids[1].size(), are_leaves[0].size(), are_leaves[1].size()}) ||
      !CheckLengths(n, "leaves", {targets.size(), weights.size()})) {
    return {};
  }

  // Each set of members ends in a NaN.
  int64_t next_member = std::ssize(lists.thresholds);
  lists.thresholds.insert(lists.thresholds.end(), members.begin(),
                          members.end());
  for (int64_t i = 0; i < std::ssize(modes); ++i) {
    if (!(modes[i] >= 0 && modes[i] <= kIsMember) || ids[0][i] < 0 ||
        ids[1][i] < 0) {
      n.Invalid("branch ", i, " has an unknown mode or a negative child");
      return {};
    }
    const auto child = [&](size_t side) {
      return are_leaves[side][i] != 0 ? ~ids[side][i] : ids[side][i];
    };
    Branch branch = {columns[i],
                     static_cast<int32_t>(modes[i]),
                     nan_flags[i] == 1,
                     i,
                     1,
                     {child(0), child(1)}};
    if (branch.test == kIsMember) {
      const auto first = lists.thresholds.begin() + next_member;
      const auto end = std::find_if(first, lists.thresholds.end(),
                                    [](double x) { return std::isnan(x); });
      if (end == lists.thresholds.end()) {
        n.Invalid("membership_values has no set for branch ", i);
        return {};
      }
      branch.first = next_member;
      branch.count = std::max<int64_t>(end - first, 1);  // Nothing equals NaN.
      next_member += end - first + 1;
    }
    lists.branches.push_back(branch);
  }
  for (; lists.leaves < std::ssize(weights); ++lists.leaves) {
    lists.votes.push_back(
        {lists.leaves, targets[lists.leaves], weights[lists.leaves]});
  }
  return lists;
}

Value* TreeLists::Emit(NodeContext& n, const ir::TreeEnsemble& op,
                       Value* x) const {
  if (!n.ok()) return n.Fail(n.status());
  BranchOrder order(n, *this);
  std::vector<int32_t> numbers;
  for (const int64_t root : roots) numbers.push_back(order.Add(root));

  std::vector<int32_t> starts(leaves + 1);
  for (const Vote& vote : votes) ++starts[vote.leaf];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int32_t> targets(votes.size());
  std::vector<double> weights(votes.size());
  for (size_t i = votes.size(); i-- > 0;) {
    const int32_t at = --starts[votes[i].leaf];
    targets[at] = static_cast<int32_t>(
        std::clamp<int64_t>(votes[i].target, -1, INT32_MAX));
    weights[at] = votes[i].weight;
  }
  const auto as_vector = [&](const std::vector<int32_t>& list) {
    return n.Constant(MakeTensor({std::ssize(list)}, list));
  };
  return n.Emit(
      op,
      {x, as_vector(numbers),
       n.Constant(MakeTensor({std::ssize(order.thresholds), 4}, order.rows)),
       Numbers(n, x->type.dtype, order.thresholds), as_vector(starts),
       as_vector(targets), Numbers(n, x->type.dtype, weights)});
}

}  // namespace ge::onnx
