// The three operators for ensembles of trees.

#include <algorithm>
#include <cmath>
#include <set>

#include "adapters/onnx/tree_lists.h"

namespace ge::onnx {
namespace {

// In the order of TreeEnsemble's numbers.
enum Aggregate { kAverage, kTotal, kLeast, kGreatest };

Value* TreeFeatures(NodeContext& n) {
  return FeatureRows(
      n, n.input(0)->type.dtype == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT);
}

Value* Predict(NodeContext& n, const TreeLists& lists, int64_t targets,
               int64_t aggregate) {
  using Combine = ir::TreeEnsemble::Combine;
  const Combine combine = aggregate == kLeast      ? Combine::kMin
                          : aggregate == kGreatest ? Combine::kMax
                                                   : Combine::kSum;
  Value* y = lists.Emit(n, {targets, combine}, TreeFeatures(n));
  return aggregate == kAverage ? emit::Div(n, y, lists.roots.size()) : y;
}

Value* WithBase(NodeContext& n, Value* scores,
                const std::vector<double>& base) {
  if (base.empty()) return scores;
  return emit::Add(
      n, scores,
      Numbers(n, scores->type.dtype, base, {scores->type.dim(1).value()}));
}

Value* TreeEnsemble(NodeContext& n) {
  const int64_t aggregate = n.GetInt("aggregate_function", kTotal);
  const int64_t transform = n.GetInt("post_transform", 0);
  if (aggregate < kAverage || aggregate > kGreatest || transform < 0 ||
      transform > static_cast<int64_t>(Transform::kProbit)) {
    return n.Invalid("aggregate_function or post_transform is out of range");
  }
  Value* y =
      Predict(n, TreeLists::FromPositions(n), n.GetInt("n_targets"), aggregate);
  return emit::Cast(n, Transformed(n, y, static_cast<Transform>(transform)),
                    n.input(0)->type.dtype);
}

Value* TreeEnsembleRegressor(NodeContext& n) {
  const int aggregate = n.GetChoice("aggregate_function",
                                    {"AVERAGE", "SUM", "MIN", "MAX"}, "SUM");
  Value* y = Predict(n, TreeLists::FromNodeIds(n, "target"),
                     n.GetInt("n_targets"), aggregate);
  y = WithBase(n, y, GetListOrTensor(n, "base_values"));
  return emit::Cast(n, Transformed(n, y, GetTransform(n)), DT_FLOAT);
}

// The standard says little about two classes, so this is what ONNX Runtime
// does. If all votes are for the first target, their sum is the second class's
// score. Such a lone score is a probability unless some vote is negative.
Values ClassifyInTwo(NodeContext& n, const TreeLists& lists, Value* labels,
                     const std::set<int64_t>& voted,
                     const std::vector<double>& base) {
  const bool is_probability =
      voted.size() == 1 &&
      std::ranges::none_of(lists.votes, [](const TreeLists::Vote& vote) {
        return vote.weight < 0;
      });
  const double threshold = is_probability ? 0.5 : 0;
  const int64_t deciding = voted.contains(1) ? 1 : 0;
  if (deciding == 0 && base.size() < 2) {
    Value* score = WithBase(n, Predict(n, lists, 1, kTotal), base);
    return {LabelAbove(n, labels, score, threshold),
            BothClasses(n, score, is_probability, GetTransform(n))};
  }
  Value* scores = Predict(n, lists, 2, kTotal);
  if (voted.size() == 2 && base.size() == 2) {
    scores =
        BothClasses(n, emit::Add(n, emit::Slice(n, scores, 1, 0, 1), base[1]),
                    /*is_probability=*/false, Transform::kNone);
  } else {
    const auto base_of = [&](int64_t i) {
      return voted.contains(i) && i < std::ssize(base) ? base[i] : 0;
    };
    scores = WithBase(n, scores, {base_of(0), base_of(1)});
  }
  Value* score = emit::Slice(n, scores, 1, deciding, deciding + 1);
  return {LabelAbove(n, labels, score, threshold),
          Transformed(n, scores, GetTransform(n))};
}

Values ClassifyInMany(NodeContext& n, const TreeLists& lists, Value* labels,
                      const std::set<int64_t>& voted,
                      const std::vector<double>& base) {
  const int64_t classes = labels->type.dim(0).value();
  Value* scores = WithBase(n, Predict(n, lists, classes, kTotal), base);
  Value* ranked = scores;
  if (base.empty() && std::ssize(voted) < classes && n.ok()) {
    // A class without any vote is never chosen.
    std::vector<double> penalties(classes);
    for (int64_t i = 0; i < classes; ++i) {
      penalties[i] = voted.contains(i) ? 0 : -INFINITY;
    }
    ranked = WithBase(n, scores, penalties);
  }
  return {BestLabel(n, labels, ranked),
          Transformed(n, scores, GetTransform(n))};
}

Values TreeEnsembleClassifier(NodeContext& n) {
  Value* labels =
      GetStringsOrInts(n, "classlabels_strings", "classlabels_int64s");
  const TreeLists lists = TreeLists::FromNodeIds(n, "class");
  std::set<int64_t> voted;
  for (const TreeLists::Vote& vote : lists.votes) voted.insert(vote.target);
  const auto classify =
      labels->type.dim(0) == 2 ? ClassifyInTwo : ClassifyInMany;
  const Values results =
      classify(n, lists, labels, voted, GetListOrTensor(n, "base_values"));
  return {results[0], emit::Cast(n, results[1], DT_FLOAT)};
}

}  // namespace

void AddTrees(Bridge& bridge) {
  bridge.Add("ai.onnx.ml.TreeEnsemble", TreeEnsemble);
  bridge.Add("ai.onnx.ml.TreeEnsembleClassifier", TreeEnsembleClassifier);
  bridge.Add("ai.onnx.ml.TreeEnsembleRegressor", TreeEnsembleRegressor);
}

}  // namespace ge::onnx
