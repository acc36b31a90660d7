// The operators of com.microsoft that work on tensors of any meaning. Several
// have since become standard.

#include <cmath>

#include "adapters/onnx/classical.h"
#include "adapters/onnx/layers.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/reductions.h"
#include "ir/ops/solvers.h"

namespace ge::onnx {
namespace {

// For an operator that means just what the standard one of its name does.
Value* AsStandard(NodeContext& n) {
  Values in;
  while (in.size() < n.input_count()) in.push_back(n.optional_input(in.size()));
  return EmitOperator(
      n, n.type().substr(n.type().rfind('.') + 1), in,
      PassOn(n, {"align_corners", "mode", "padding_mode", "upper"}));
}

Value* ExpandDims(NodeContext& n) {
  return EmitOperator(n, "Unsqueeze",
                      {n.input(0), emit::Ints(n, {n.input(1)})});
}

// The pads may be a matrix of one row.
Value* PadByTensor(NodeContext& n) {
  return EmitOperator(
      n, "Pad",
      {n.input(0), emit::Reshape(n, n.input(1), {-1}), n.optional_input(2)},
      PassOn(n, {"mode"}));
}

Value* RangeWithDefaultStep(NodeContext& n) {
  Value* step =
      n.has_input(2) ? n.input(2) : n.Scalar(n.input(0)->type.dtype, 1);
  return EmitOperator(n, "Range", {n.input(0), n.input(1), step});
}

Values UniqueInOrder(NodeContext& n) {
  const Values all = OnnxBridge().Emit(n, "Unique", kNewestOpset, {n.input(0)},
                                       {{"sorted", int64_t{0}}}, 4);
  return {all[0], all[2], all[3]};
}

// The places of `count` windows of `size`, as [count, size].
Value* WindowPlaces(NodeContext& n, Value* count, int64_t size, int64_t step) {
  Value* starts = emit::Mul(n, emit::Iota(n, count), step);
  return emit::Add(n, emit::Unsqueeze(n, starts, {1}), emit::Iota(n, size));
}

Value* UnfoldTensor(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t rank = n.RankOf(x);
  const int64_t axis = n.ResolveAxis(n.GetInt("dim", -1), rank);
  const int64_t size = n.GetInt("size");
  const int64_t step = n.GetInt("step", 1);
  if (size < 1 || step < 1) return n.Invalid("size and step must be positive");
  Value* count = emit::Add(
      n, emit::Div(n, emit::Sub(n, emit::Extent(n, x, axis), size), step), 1);
  emit::Axes perm = emit::AxisRange(0, rank + 1);
  std::erase(perm, axis + 1);
  perm.push_back(axis + 1);
  return emit::Transpose(
      n, emit::Gather(n, x, WindowPlaces(n, count, size, step), axis), perm);
}

Value* CDist(NodeContext& n) {
  const bool takes_root =
      n.GetChoice("metric", {"sqeuclidean", "euclidean"}) == 1;
  Value* squares = SquaredDistances(n, n.input(0), n.input(1));
  return takes_root ? n.Emit(ir::Sqrt{}, {squares}) : squares;
}

Value* DynamicTimeWarping(NodeContext& n) {
  Value* costs = n.input(0);
  return n.Emit(ir::WarpingPath{},
                {n.RankOf(costs) == 3 ? emit::Squeeze(n, costs, {0}) : costs});
}

// Bans each token that once followed what the sequence now ends in.
Value* NGramRepeatBlock(NodeContext& n) {
  const int64_t size = n.GetInt("ngram_size");
  if (size < 1) return n.Invalid("ngram_size must be positive, got ", size);
  Value* ids = n.input(0);
  Value* scores = n.input(1);
  Value* count =
      emit::Max(n, emit::Sub(n, emit::Extent(n, ids, 1), size - 1), 0);
  Value* places = WindowPlaces(n, count, size - 1, 1);
  Value* endings = emit::Add(n, emit::Mul(n, places, 0),
                             emit::Add(n, emit::Iota(n, size - 1), count));
  Value* differs =
      n.Emit(ir::Not{}, {emit::Equal(n, emit::Gather(n, ids, places, 1),
                                     emit::Gather(n, ids, endings, 1))});
  Value* repeats =
      emit::Equal(n, emit::Sum(n, emit::Cast(n, differs, DT_INT64), {2}), 0);
  Value* bounds = emit::Where(
      n, repeats, n.Scalar(scores->type.dtype, -INFINITY), INFINITY);
  return n.Emit(ir::ScatterElements{.axis = 1, .update = ir::Update::kMin},
                {scores, emit::Slice(n, ids, 1, size - 1), bounds});
}

// T5's buckets: near distances have one each, and far ones share by their log.
Value* RelativePositionBias(NodeContext& n) {
  Value* table = n.input(0);
  const auto places = [&](size_t i) {
    return emit::Iota(n, AsScalar(n, n.input(i)));
  };
  Value* ahead = emit::Sub(n, places(2), emit::Unsqueeze(n, places(1), {1}));
  const bool both_ways = n.GetBool("is_bidirectional", false);
  Value* buckets = emit::Div(n, emit::Extent(n, table, 0), both_ways ? 2 : 1);
  Value* distance = both_ways ? n.Emit(ir::Abs{}, {ahead})
                              : emit::Max(n, emit::Sub(n, 0, ahead), 0);
  Value* exact = emit::Div(n, buckets, 2);
  const auto real = [&](Value* x) { return emit::Cast(n, x, DT_FLOAT); };
  const auto log_ratio = [&](Value* x) {
    return n.Emit(ir::Log{}, {emit::Div(n, real(x), real(exact))});
  };
  Value* share = emit::Div(n, log_ratio(distance),
                           log_ratio(n.Int(n.GetInt("max_distance"))));
  Value* far = emit::Cast(
      n, emit::Mul(n, share, real(emit::Sub(n, buckets, exact))), DT_INT64);
  Value* bucket = emit::Where(
      n, emit::Less(n, distance, exact), distance,
      emit::Min(n, emit::Add(n, far, exact), emit::Sub(n, buckets, 1)));
  if (both_ways)
    bucket = emit::Add(n, bucket,
                       emit::Where(n, emit::Less(n, 0, ahead), buckets, 0));
  // Despite its shape, the table has a row for each head.
  Value* by_head = emit::Reshape(
      n, table, {1, emit::Extent(n, table, 1), emit::Extent(n, table, 0)});
  return emit::Gather(n, by_head, bucket, 2);
}

}  // namespace

void AddMicrosoftTensors(Bridge& bridge) {
  bridge.Add("com.microsoft.CDist", CDist);
  bridge.Add("com.microsoft.DynamicTimeWarping", DynamicTimeWarping);
  bridge.Add("com.microsoft.ExpandDims", ExpandDims);
  bridge.Add("com.microsoft.GatherND", AsStandard);
  bridge.Add("com.microsoft.GridSample", AsStandard);
  bridge.Add("com.microsoft.Inverse", Direct<ir::Inverse>);
  bridge.Add("com.microsoft.NGramRepeatBlock", NGramRepeatBlock);
  bridge.Add("com.microsoft.Pad", PadByTensor);
  bridge.Add("com.microsoft.Range", RangeWithDefaultStep);
  bridge.Add("com.microsoft.RelativePositionBias", RelativePositionBias);
  bridge.Add("com.microsoft.Trilu", AsStandard);
  bridge.Add("com.microsoft.UnfoldTensor", UnfoldTensor);
  bridge.Add("com.microsoft.Unique", UniqueInOrder);
}

}  // namespace ge::onnx
