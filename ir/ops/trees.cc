#include "ir/ops/trees.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

bool PassesTest(int32_t test, double x, double threshold) {
  if ((test & Forest::kNanPasses) != 0 && std::isnan(x)) return true;
  switch (test & ~Forest::kNanPasses) {
    case Forest::kLessOrEqual:
      return x <= threshold;
    case Forest::kLess:
      return x < threshold;
    case Forest::kGreaterOrEqual:
      return x >= threshold;
    case Forest::kGreater:
      return x > threshold;
    case Forest::kEqual:
      return x == threshold;
    default:
      return x != threshold;
  }
}

int32_t FindLeaf(const Forest& forest, int32_t node, const double* row) {
  while (node >= 0) {
    const auto& [column, test, next] = forest.branches[node];
    node = next[PassesTest(test, row[column], forest.thresholds[node]) ? 0 : 1];
  }
  return ~node;
}

absl::Status CheckVotes(const Forest& forest, int64_t targets) {
  const std::vector<int32_t>& starts = forest.vote_starts;
  if (starts.empty() || starts.front() != 0 ||
      !std::ranges::is_sorted(starts) ||
      starts.back() != std::ssize(forest.votes)) {
    return InvalidArgument("the starts of the votes must rise from 0 to ",
                           forest.votes.size());
  }
  for (const int32_t target : forest.vote_targets) {
    GE_RETURN_IF_ERROR(
        RequireInRange(target, 0, targets - 1, "the target of a vote"));
  }
  return absl::OkStatus();
}

// Also finds the depths and the columns.
absl::Status CheckBranches(Forest& forest) {
  const int64_t leaves = std::ssize(forest.vote_starts) - 1;
  std::vector<int32_t> depths;  // Of the branches so far.
  const auto depth_of = [&](int32_t node) -> absl::StatusOr<int32_t> {
    GE_RETURN_IF_ERROR(
        RequireInRange(node, -leaves, std::ssize(depths) - 1, "a node"));
    return node < 0 ? 0 : depths[node];
  };
  for (const auto& [column, test, next] : forest.branches) {
    GE_RETURN_IF_ERROR(RequireInRange(column, 0, INT32_MAX, "a column"));
    GE_RETURN_IF_ERROR(RequireInRange(test & ~Forest::kNanPasses, 0,
                                      Forest::kNotEqual, "a test"));
    GE_ASSIGN_OR_RETURN(const int32_t passing, depth_of(next[0]));
    GE_ASSIGN_OR_RETURN(const int32_t failing, depth_of(next[1]));
    depths.push_back(std::max(passing, failing) + 1);
    forest.columns = std::max(forest.columns, int64_t{column} + 1);
  }
  for (const int32_t root : forest.roots) {
    GE_ASSIGN_OR_RETURN(forest.depths.emplace_back(), depth_of(root));
  }
  const int64_t total =
      std::accumulate(forest.depths.begin(), forest.depths.end(), int64_t{0});
  if (total <= Forest::kMaxTotalDepth) return absl::OkStatus();
  return ResourceExhausted("the depths of the trees add up to ", total,
                           "; the limit is ", Forest::kMaxTotalDepth);
}

}  // namespace

absl::StatusOr<Forest> Forest::Read(const TreeEnsemble& op, Arguments table) {
  Forest forest = {.roots = ReadAs<int32_t>(table[0]),
                   .branches = std::vector<Branch>(table[1].dims()[0]),
                   .thresholds = ReadAs<double>(table[2]),
                   .vote_starts = ReadAs<int32_t>(table[3]),
                   .vote_targets = ReadAs<int32_t>(table[4]),
                   .votes = ReadAs<double>(table[5])};
  std::copy_n(table[1].bytes(), forest.branches.size() * sizeof(Branch),
              reinterpret_cast<uint8_t*>(forest.branches.data()));
  GE_RETURN_IF_ERROR(CheckVotes(forest, op.targets));
  GE_RETURN_IF_ERROR(CheckBranches(forest));
  return forest;
}

absl::Status Forest::CheckColumns(int64_t needed, int64_t count) {
  if (count >= needed) return absl::OkStatus();
  return InvalidArgument("the trees read ", needed, " features, got ", count);
}

absl::StatusOr<ValueType> TreeEnsemble::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  if (x.dtype != DT_DOUBLE)
    GE_RETURN_IF_ERROR(RequireDataType(x, DT_FLOAT, "the input"));
  GE_RETURN_IF_ERROR(RequireRank(x, 2, "the input"));
  GE_RETURN_IF_ERROR(RequireInRange(targets, 1, Forest::kMaxCount, "targets"));
  GE_RETURN_IF_ERROR(RequireRank(in[1], 1, "the roots"));
  GE_RETURN_IF_ERROR(RequireShape(in[2], {in[3].dim(0), 4}, "the branches"));
  GE_RETURN_IF_ERROR(RequireRank(in[3], 1, "the thresholds"));
  GE_RETURN_IF_ERROR(RequireRank(in[4], 1, "the starts of the votes"));
  GE_RETURN_IF_ERROR(RequireRank(in[5], 1, "the targets of the votes"));
  GE_RETURN_IF_ERROR(RequireShape(in[6], {in[5].dim(0)}, "the votes"));
  for (size_t i = 1; i < in.size(); ++i) {
    GE_RETURN_IF_ERROR(RequireDataType(in[i],
                                       i == 3 || i == 6 ? x.dtype : DT_INT32,
                                       "an operand that describes the trees"));
    if (in[i].dim(0).value() <= Forest::kMaxCount) continue;
    return ResourceExhausted("trees may have ", Forest::kMaxCount,
                             " branches, leaves and votes, got ", in[i].dim(0));
  }
  return ValueType::Tensor(x.dtype, Dims{x.dim(0), targets});
}

absl::Status TreeEnsemble::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const Forest forest, Forest::Read(*this, in.subspan(1)));
  const int64_t columns = in[0].dims()[1];
  GE_RETURN_IF_ERROR(Forest::CheckColumns(forest.columns, columns));
  const std::vector<double> x = ReadAs<double>(in[0]);
  std::vector<double> y(out[0].count());
  std::vector<bool> has_vote(y.size());
  for (int64_t row = 0; row < in[0].dims()[0]; ++row) {
    for (size_t tree = 0; tree < forest.roots.size(); ++tree) {
      const int32_t leaf =
          FindLeaf(forest, forest.roots[tree], x.data() + row * columns);
      const int32_t first = forest.vote_starts[leaf];
      const int32_t end = forest.vote_starts[leaf + 1];
      if (Interruption::IsDue(1 + forest.depths[tree] + end - first))
        return absl::OkStatus();
      for (int32_t i = first; i < end; ++i) {
        const int64_t at = row * targets + forest.vote_targets[i];
        const double vote = forest.votes[i];
        y[at] = !has_vote[at]              ? vote
                : combine == Combine::kSum ? y[at] + vote
                : combine == Combine::kMin ? std::min(y[at], vote)
                                           : std::max(y[at], vote);
        has_vote[at] = true;
      }
    }
  }
  WriteTo(out[0], y);
  return absl::OkStatus();
}

void AddTreeOps(OpDefinitions& ops) { AddOps<TreeEnsemble>(ops); }

}  // namespace ge::ir
