#include "engine/cpu/classical/packed_forest.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

namespace ge::cpu {
namespace {

using ir::Forest;

// For each tree, the target of all its votes. Nothing unless each tree has such
// a target, and each leaf one vote.
std::optional<std::vector<int32_t>> SoleTargets(const Forest& forest) {
  for (size_t leaf = 0; leaf < forest.vote_starts.size(); ++leaf) {
    if (std::cmp_not_equal(forest.vote_starts[leaf], leaf)) return std::nullopt;
  }
  std::vector<int32_t> of_branches;
  const auto target_of = [&](int32_t node) {
    return node < 0 ? forest.vote_targets[~node] : of_branches[node];
  };
  for (const Forest::Branch& branch : forest.branches) {
    const int32_t target = target_of(branch.next[0]);
    if (target != target_of(branch.next[1])) return std::nullopt;
    of_branches.push_back(target);
  }
  std::vector<int32_t> targets(forest.roots.size());
  std::ranges::transform(forest.roots, targets.begin(), target_of);
  return targets;
}

template <typename Real>
class ForestPacker {
 public:
  using Packed = PackedForest<Real>;
  using Key = typename Packed::Key;
  using Node = typename Packed::Node;
  using Votes = typename Packed::Votes;

  ForestPacker(const ir::TreeEnsemble& op, const Forest& forest)
      : op_(op), forest_(forest) {}

  Packed Pack() && {
    // Adding a vector of this many votes costs no more than one that is listed.
    constexpr int64_t kDensity = 8;
    const bool sums = op_.combine == ir::TreeEnsemble::Combine::kSum;
    const int64_t dense_count =
        (std::ssize(forest_.vote_starts) - 1) * op_.targets;
    const auto targets = sums ? SoleTargets(forest_) : std::nullopt;
    if (targets) {
      packed_.votes = Votes::kOne;
    } else if (sums && dense_count <= kDensity * std::ssize(forest_.votes)) {
      SpreadVotes(dense_count);
    }
    for (size_t i = 0; i < forest_.branches.size(); ++i) {
      branches_.push_back(PackBranch(forest_.branches[i],
                                     static_cast<Real>(forest_.thresholds[i])));
    }
    for (size_t i = 0; i < forest_.roots.size(); ++i) {
      // An equality that NaN passes takes two steps.
      const int32_t depth = forest_.depths[i] * (has_double_steps_ ? 2 : 1);
      packed_.trees.push_back({Append(NodeOf(forest_.roots[i])), depth,
                               targets ? (*targets)[i] : 0});
      packed_.total_depth += depth;
    }
    return std::move(packed_);
  }

 private:
  void SpreadVotes(int64_t count) {
    packed_.votes = Votes::kDense;
    packed_.dense_votes.resize(count);
    const std::vector<int32_t>& starts = forest_.vote_starts;
    for (size_t leaf = 0; leaf + 1 < starts.size(); ++leaf) {
      for (int32_t i = starts[leaf]; i < starts[leaf + 1]; ++i) {
        packed_.dense_votes[leaf * op_.targets + forest_.vote_targets[i]] +=
            static_cast<Real>(forest_.votes[i]);
      }
    }
  }

  Node NodeOf(int32_t node) const {
    if (node >= 0) return branches_[node];
    Key votes = ~node;
    if (packed_.votes == Votes::kDense) votes *= op_.targets;
    if (packed_.votes == Votes::kOne) {
      votes = std::bit_cast<Key>(static_cast<Real>(forest_.votes[~node]));
    }
    return {.low = votes, .span = Packed::kEveryKey};
  }

  uint32_t Append(Node node) {
    const auto position = static_cast<uint32_t>(packed_.nodes.size());
    if (node.span == Packed::kEveryKey) node.next = position;
    packed_.nodes.push_back(node);
    return position;
  }

  // Goes to `inside` for the keys from `low` to `high`, which are not all keys.
  Node Choose(uint32_t column, Key low, Key high, const Node& inside,
              const Node& outside) {
    const uint32_t next = Append(inside);
    Append(outside);
    return {low, high - low, column, next};
  }

  Node PackBranch(const Forest::Branch& branch, Real threshold) {
    const auto [entry, is_new] =
        columns_.try_emplace(branch.column, columns_.size());
    if (is_new) packed_.columns.push_back(branch.column);
    const uint32_t column = entry->second;
    const Node passing = NodeOf(branch.next[0]);
    const Node failing = NodeOf(branch.next[1]);
    const bool nan_passes = (branch.test & Forest::kNanPasses) != 0;
    const int32_t test = branch.test & ~Forest::kNanPasses;
    if (std::isnan(threshold)) {
      if (test == Forest::kNotEqual) return passing;
      return nan_passes ? Choose(column, 0, 0, passing, failing) : failing;
    }
    const Key key = Packed::KeyOf(threshold);
    const Key lowest = nan_passes ? 0 : 1;
    const Key highest = nan_passes ? 0 : Packed::kEveryKey;
    switch (test) {
      case Forest::kLessOrEqual:
        return Choose(column, lowest, key, passing, failing);
      case Forest::kLess:
        return Choose(column, lowest, key - 1, passing, failing);
      case Forest::kGreaterOrEqual:
        return Choose(column, key, highest, passing, failing);
      case Forest::kGreater:
        return Choose(column, key + 1, highest, passing, failing);
      case Forest::kEqual:
        has_double_steps_ |= nan_passes;
        return Choose(
            column, key, key, passing,
            nan_passes ? Choose(column, 0, 0, passing, failing) : failing);
      default:
        return Choose(column, key, key, /*inside=*/failing,
                      /*outside=*/passing);
    }
  }

  const ir::TreeEnsemble& op_;
  const Forest& forest_;
  Packed packed_;
  std::vector<Node> branches_;  // Each is copied to wherever it is a child.
  std::unordered_map<int32_t, uint32_t> columns_;
  bool has_double_steps_ = false;
};

}  // namespace

template <typename Real>
PackedForest<Real> PackedForest<Real>::Of(const ir::TreeEnsemble& op,
                                          const Forest& forest) {
  return ForestPacker<Real>(op, forest).Pack();
}

template struct PackedForest<float>;
template struct PackedForest<double>;

}  // namespace ge::cpu
