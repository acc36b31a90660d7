#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "ir/emit.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

// A long reduction with few results gives threads little to share. In two
// stages, each about as long as the square root of the whole, the first has
// many results and both are short.
namespace ge::ir::passes {
namespace {

constexpr int64_t kMinLength = 4096;
constexpr int64_t kMaxResultElements = 1024;
// By what factor the number of pieces may miss the square root.
constexpr int64_t kSlack = 4;

using Extents = std::vector<int64_t>;

// A reduction of a static shape, in which neighbouring reduced axes may have
// been merged.
struct Problem {
  Value* x;
  Extents shape;
  Axes axes;  // Sorted.
  Combiner how;
  int64_t length;  // The product of the reduced extents.

  int64_t ideal_pieces() const { return std::llround(std::sqrt(length)); }
};

std::optional<Problem> AsLongReduction(const Node& node) {
  const std::optional<Axes> axes = ReducedAxes(node);
  if (!axes) return std::nullopt;
  Value* x = node.operand(0);
  const std::optional<Extents> shape = x->type.StaticShape();
  const Combiner how = AsReduction(node.op())->how;
  // Narrow floats would be rounded between the stages, and integer means cut.
  const DataType dtype = x->type.dtype;
  const bool is_exact = how == Combiner::kMax || how == Combiner::kMin ||
                        (how == Combiner::kSum && IsInteger(dtype));
  if (!shape || how == Combiner::kProduct ||
      !(is_exact || dtype == DT_FLOAT || dtype == DT_DOUBLE)) {
    return std::nullopt;
  }
  const int64_t results = node.result()->type.ElementCount().value();
  if (results <= 0 || results > kMaxResultElements) return std::nullopt;
  const int64_t length = x->type.ElementCount().value() / results;
  if (length < kMinLength) return std::nullopt;
  return Problem{x, *shape, *axes, how, length};
}

Value* EmitReduce(Builder& b, Value* x, Combiner how, const Axes& axes) {
  return b.EmitAll(MakeOp(Reduction{how, axes, /*keep_dims=*/true}), {x})[0];
}

// Leaves the first few reduced axes to the second stage, if their extents suit.
Value* SplitBetweenAxes(const Problem& problem, Builder& b) {
  int64_t pieces = 1;
  for (auto cut = problem.axes.begin(); cut != problem.axes.end(); ++cut) {
    if (pieces * kSlack >= problem.ideal_pieces()) {
      if (pieces > problem.ideal_pieces() * kSlack) break;
      Value* partial =
          EmitReduce(b, problem.x, problem.how, {cut, problem.axes.end()});
      return EmitReduce(b, partial, problem.how, {problem.axes.begin(), cut});
    }
    pieces *= problem.shape[*cut];
  }
  return nullptr;
}

void MergeNeighbouringAxes(Problem& problem, Rewriter& rewriter) {
  Extents shape;
  Axes axes;
  for (int64_t axis = 0; axis < std::ssize(problem.shape); ++axis) {
    const bool is_reduced = std::ranges::binary_search(problem.axes, axis);
    if (is_reduced && std::ranges::binary_search(problem.axes, axis - 1)) {
      shape.back() *= problem.shape[axis];
      continue;
    }
    if (is_reduced) axes.push_back(std::ssize(shape));
    shape.push_back(problem.shape[axis]);
  }
  problem.x = EmitReshape(rewriter, problem.x, ToDims(shape));
  problem.shape = shape;
  problem.axes = axes;
}

// A divisor of `extent` a little below `ideal` if there is one, else `ideal`.
int64_t ChoosePieces(int64_t extent, int64_t ideal) {
  ideal = std::min(ideal, extent);
  for (int64_t pieces = ideal; pieces * kSlack >= ideal; --pieces) {
    if (extent % pieces == 0) return pieces;
  }
  return ideal;
}

// The first stage: reduces `x` to `pieces` elements along `axis`.
Value* ReducePieces(Problem problem, int64_t axis, int64_t pieces,
                    Rewriter& rewriter) {
  Extents cut = problem.shape;
  cut[axis] /= pieces;
  cut.insert(cut.begin() + axis, pieces);
  for (int64_t& reduced : problem.axes) {
    problem.shape[reduced] = reduced == axis ? pieces : 1;
    if (reduced >= axis) ++reduced;
  }
  Value* x = EmitReshape(rewriter, problem.x, ToDims(cut));
  Value* partial = EmitReduce(rewriter.builder(), x, problem.how, problem.axes);
  return EmitReshape(rewriter, partial, ToDims(problem.shape));
}

// Cuts the longest reduced axis into equal pieces, and a tail if need be.
Value* SplitWithinAxis(Problem problem, Rewriter& rewriter) {
  Builder& b = rewriter.builder();
  MergeNeighbouringAxes(problem, rewriter);
  const int64_t axis = std::ranges::max(
      problem.axes, {}, [&](int64_t a) { return problem.shape[a]; });
  const int64_t extent = problem.shape[axis];
  const int64_t pieces = ChoosePieces(extent, problem.ideal_pieces());
  const int64_t tail = extent % pieces;
  if (tail == 0) {
    Value* partial = ReducePieces(problem, axis, pieces, rewriter);
    return EmitReduce(b, partial, problem.how, {axis});
  }
  // A mean of means would weigh the tail wrongly.
  const bool is_mean = problem.how == Combiner::kMean;
  if (is_mean) problem.how = Combiner::kSum;
  const Values parts = b.EmitAll(MakeOp(Split{.axis = axis, .parts = 2}),
                                 {problem.x, b.Ints({extent - tail, tail})});
  problem.x = parts.front();
  problem.shape[axis] -= tail;
  Value* partial =
      emit::Concat(b,
                   {ReducePieces(problem, axis, pieces, rewriter),
                    EmitReduce(b, parts.back(), problem.how, problem.axes)},
                   axis);
  Value* total = EmitReduce(b, partial, problem.how, {axis});
  return is_mean ? emit::Div(b, total, problem.length) : total;
}

}  // namespace

absl::Status ReduceSplit(Rewriter& rewriter) {
  const size_t first_new_id = rewriter.graph().id_limit();
  const auto split = [&](Node& root, Rewriter& r) {
    if (root.id() >= first_new_id) return MergeRearrangements(root, r);
    const std::optional<Problem> problem = AsLongReduction(root);
    if (!problem) return;
    Value* result = SplitBetweenAxes(*problem, r.builder());
    if (result == nullptr) result = SplitWithinAxis(*problem, r);
    r.Replace(EmitReshape(r, result, *root.result()->type.shape));
  };
  return rewriter.Apply({split});
}

}  // namespace ge::ir::passes
