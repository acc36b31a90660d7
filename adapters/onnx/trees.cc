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

// Two classes, whose votes are all for one target: the second class's score. It
// is a probability unless some vote is negative.
Values ClassifyByOneScore(NodeContext& n, TreeLists lists, Value* labels,
                          std::vector<double> base) {
  const bool is_probability = std::ranges::none_of(
      lists.votes, [](const TreeLists::Vote& vote) { return vote.weight < 0; });
  for (TreeLists::Vote& vote : lists.votes) vote.target = 0;
  base.resize(std::min<size_t>(base.size(), 1));
  Value* score = WithBase(n, Predict(n, lists, 1, kTotal), base);
  return {LabelAbove(n, labels, score, is_probability ? 0.5 : 0),
          emit::Cast(n, BothClasses(n, score, is_probability, GetTransform(n)),
                     DT_FLOAT)};
}

Values TreeEnsembleClassifier(NodeContext& n) {
  Value* labels =
      GetStringsOrInts(n, "classlabels_strings", "classlabels_int64s");
  const int64_t classes = labels->type.dim(0).value();
  TreeLists lists = TreeLists::FromNodeIds(n, "class");
  const std::vector<double> base = GetListOrTensor(n, "base_values");
  std::set<int64_t> voted;
  for (const TreeLists::Vote& vote : lists.votes) voted.insert(vote.target);
  if (classes == 2 && voted.size() == 1)
    return ClassifyByOneScore(n, std::move(lists), labels, base);

  Value* scores = WithBase(n, Predict(n, lists, classes, kTotal), base);
  Value* ranked = scores;
  if (base.empty() && std::ssize(voted) < classes && n.ok()) {
    // A class without any vote is never chosen.
    std::vector<double> penalties(classes);
    for (int64_t i = 0; i < classes; ++i)
      penalties[i] = voted.contains(i) ? 0 : -INFINITY;
    ranked = WithBase(n, scores, penalties);
  }
  return {BestLabel(n, labels, ranked),
          emit::Cast(n, Transformed(n, scores, GetTransform(n)), DT_FLOAT)};
}

}  // namespace

void AddTrees(Bridge& bridge) {
  bridge.Add("ai.onnx.ml.TreeEnsemble", TreeEnsemble);
  bridge.Add("ai.onnx.ml.TreeEnsembleClassifier", TreeEnsembleClassifier);
  bridge.Add("ai.onnx.ml.TreeEnsembleRegressor", TreeEnsembleRegressor);
}

}  // namespace ge::onnx
