#include "ir/ops/reductions.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "ir/ops/elementwise.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

// Folds `values`, of shape `dims`, along `axes`.
template <typename T>
std::vector<T> Fold(const std::vector<T>& values, const Extents& dims,
                    const Extents& axes, const T& identity, auto combine) {
  Extents kept = dims;
  for (const int64_t axis : axes) kept[FromStart(axis, std::ssize(dims))] = 1;
  std::vector<T> folded(CountOf(kept), identity);
  for (Walker at(dims, {BroadcastStrides(kept, dims)}); !at.done(); at.Next()) {
    folded[at.offset()] = combine(folded[at.offset()], values[at.position()]);
  }
  return folded;
}

std::optional<Dims> FoldElements(Combiner how, const ValueType& x,
                                 const Extents& axes) {
  if (how != Combiner::kSum && how != Combiner::kProduct) return std::nullopt;
  const bool sum = how == Combiner::kSum;
  return Fold(*x.elements, *x.StaticShape(), axes, Dim(sum ? 0 : 1),
              [&](const Dim& a, const Dim& b) {
                return IfRepresentable(sum ? a + b : a * b, x.dtype);
              });
}

// What can be said when only the number of axes is known, if that.
std::optional<Dims> ShapeOverUnknownAxes(const Dims& shape,
                                         const std::optional<Dims>& axes,
                                         bool keep_dims) {
  if (keep_dims) {
    Dims kept;
    for (const Dim& extent : shape)
      kept.push_back(extent == 1 ? extent : Dim());
    return kept;
  }
  if (!axes || axes->size() > shape.size()) return std::nullopt;
  return Dims(shape.size() - axes->size());
}

absl::StatusOr<ValueType> InferReduction(const Reduction& op,
                                         const Operands& in) {
  const ValueType& x = in[0];
  const bool picks = op.how == Combiner::kMax || op.how == Combiner::kMin;
  if (!picks || x.dtype != DT_BOOL) {
    GE_RETURN_IF_ERROR(RequireNumber(x, "the input"));
  }
  std::optional<Dims> given = ToDims(op.axes);
  if (in.has(1)) {
    GE_ASSIGN_OR_RETURN(given, ReadInts(in[1], "the axes"));
  }
  ValueType result = {.dtype = x.dtype};
  if (!x.shape) return result;
  const auto known = given ? ToConstants(*given) : std::nullopt;
  if (!known) {
    result.shape = ShapeOverUnknownAxes(*x.shape, given, op.keep_dims);
    return result;
  }
  GE_ASSIGN_OR_RETURN(const Extents axes, NormalizeAxes(*known, x.rank()));
  Dims& shape = result.shape.emplace();
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const bool reduced = std::ranges::count(axes, axis) > 0;
    if (!reduced || op.keep_dims) shape.push_back(reduced ? 1 : x.dim(axis));
  }
  if (x.elements && TracksElements(result)) {
    result.elements = FoldElements(op.how, x, axes);
  }
  return result;
}

template <typename T>
std::vector<T> Combine(Combiner how, const Datum& input, const Extents& axes) {
  std::vector<T> x = ReadAs<T>(input);
  const Extents& dims = input.dims();
  if (axes.empty()) return x;
  if (how == Combiner::kMax) {
    return Fold(x, dims, axes, LowestOf<T>(input.dtype()), Max());
  }
  if (how == Combiner::kMin) {
    return Fold(x, dims, axes, HighestOf<T>(input.dtype()), Min());
  }
  if (how == Combiner::kProduct) return Fold(x, dims, axes, T(1), Mul());
  std::vector<T> sums = Fold(x, dims, axes, T(0), Add());
  if (how == Combiner::kMean) {
    const size_t count = x.size() / sums.size();
    for (T& sum : sums) sum = Div()(sum, static_cast<T>(count));
  }
  return sums;
}

absl::Status EvaluateReduction(const Reduction& op, Arguments in, Results out) {
  const Extents axes = in[1].has_value() ? ReadAs<int64_t>(in[1]) : op.axes;
  WithWideType(in[0].dtype(), [&]<typename T>(T) {
    WriteTo(out[0], Combine<T>(op.how, in[0], axes));
  });
  return absl::OkStatus();
}

template <Combiner kHow>
Reduction Generalize(const Reduce<kHow>& op) {
  return {.how = kHow, .axes = op.axes, .keep_dims = op.keep_dims};
}

struct ReductionRules {
  static absl::StatusOr<ValueType> Infer(const auto& op, const Operands& in) {
    return InferReduction(Generalize(op), in);
  }
  static absl::Status Reference(const auto& op, Arguments in, Results out) {
    return EvaluateReduction(Generalize(op), in, out);
  }
};

}  // namespace

std::optional<Reduction> AsReduction(const Op& op) {
  if (const auto* sum = op.As<ReduceSum>()) return Generalize(*sum);
  if (const auto* mean = op.As<ReduceMean>()) return Generalize(*mean);
  if (const auto* max = op.As<ReduceMax>()) return Generalize(*max);
  if (const auto* min = op.As<ReduceMin>()) return Generalize(*min);
  if (const auto* product = op.As<ReduceProd>()) return Generalize(*product);
  return std::nullopt;
}

OpPtr MakeOp(const Reduction& reduction) {
  const auto& [how, axes, keep_dims] = reduction;
  if (how == Combiner::kSum) return MakeOp(ReduceSum{axes, keep_dims});
  if (how == Combiner::kMean) return MakeOp(ReduceMean{axes, keep_dims});
  if (how == Combiner::kMax) return MakeOp(ReduceMax{axes, keep_dims});
  if (how == Combiner::kMin) return MakeOp(ReduceMin{axes, keep_dims});
  return MakeOp(ReduceProd{axes, keep_dims});
}

// Cuts by the axes that stay. A sum may also be taken in parts.
template <Combiner kHow>
Cuts Reduce<kHow>::ShardingCuts(const Node& node) const {
  if (node.operand(1) != nullptr) return {};
  Cuts cuts =
      keep_dims ? CutOtherAxes(node, axes) : CutRemainingAxes(node, axes);
  if (kHow != Combiner::kSum) return cuts;
  for (const int64_t axis : axes) {
    const int64_t summed = FromStart(axis, node.operand(0)->type.rank());
    cuts.push_back(CutOneAxis(node, summed, 0));
    cuts.back().results = Sharding::Partial();
  }
  return cuts;
}

void AddReductionOps(OpDefinitions& ops) {
  AddOpsWithRules<ReductionRules, ReduceMax, ReduceMean, ReduceMin, ReduceProd,
                  ReduceSum>(ops);
}

}  // namespace ge::ir
