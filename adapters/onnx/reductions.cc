#include "ir/ops/reductions.h"

#include <limits>

#include "adapters/onnx/operators.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/numerics.h"

namespace ge::onnx {
namespace {

using ir::Combiner;

// The axes of one Reduce node, where none means all unless the node says not.
class Reducer {
 public:
  explicit Reducer(NodeContext& n)
      : n_(n), keep_dims_(n.GetBool("keepdims", true)) {
    Value* x = n.input(0);
    Value* axes = MovedInts(n, "axes", 1, n.type() == "ReduceSum" ? 13 : 18);
    if (!axes || axes->type.ElementCount() == 0) axes = n.Ints({});
    if (!n.GetBool("noop_with_empty_axes", false)) axes = OrAll(axes, x);
    if (const auto known = KnownInts(axes)) {
      axes_ = *known;
    } else {
      run_time_axes_ = emit::Ints(n, {axes});
    }
  }

  Value* operator()(Combiner how, Value* x, bool keep_dims = false) const {
    const ir::Reduction op = {how, axes_, keep_dims || keep_dims_};
    return n_.EmitAll(MakeOp(op), {x, run_time_axes_})[0];
  }

 private:
  Value* OrAll(Value* axes, Value* x) const {
    const int64_t count = axes->type.ElementCount().value();
    if (count > 0) return axes;
    if (count == 0 && x->type.shape) {
      return n_.Ints(emit::AxisRange(0, x->type.rank()));
    }
    Value* is_empty = emit::Equal(n_, emit::Count(n_, axes), 0);
    Value* rank = emit::Count(n_, emit::Shape(n_, x));
    return emit::Ints(
        n_, {axes, emit::Iota(n_, emit::Where(n_, is_empty, rank, 0))});
  }

  NodeContext& n_;
  bool keep_dims_;
  emit::Axes axes_;
  Value* run_time_axes_ = nullptr;
};

template <Combiner kHow>
Value* Reduce(NodeContext& n) {
  return Reducer(n)(kHow, n.input(0));
}

Value* ReduceL1(NodeContext& n) {
  return Reducer(n)(Combiner::kSum, n.Emit(ir::Abs{}, {n.input(0)}));
}

Value* SumOfSquares(NodeContext& n, Value* x) {
  return Reducer(n)(Combiner::kSum, emit::Mul(n, x, x));
}

Value* ReduceSumSquare(NodeContext& n) { return SumOfSquares(n, n.input(0)); }

// Applies `kFunction` to the input in a type that holds its intermediates.
template <Value* (*kFunction)(NodeContext&, Value*)>
Value* InWideFloats(NodeContext& n) {
  Value* x = n.input(0);
  const DataType dtype = x->type.dtype;
  x = IsFloat(dtype) ? emit::Widen(n, x) : emit::Cast(n, x, DT_DOUBLE);
  return emit::Cast(n, kFunction(n, x), dtype);
}

Value* L2(NodeContext& n, Value* x) {
  return n.Emit(ir::Sqrt{}, {SumOfSquares(n, x)});
}

Value* LogSum(NodeContext& n, Value* x) {
  return n.Emit(ir::Log{}, {Reducer(n)(Combiner::kSum, x)});
}

// The largest element is taken out first, unless it is infinite.
Value* LogSumExp(NodeContext& n, Value* x) {
  const Reducer reduce(n);
  Value* peak = reduce(Combiner::kMax, x, /*keep_dims=*/true);
  Value* is_finite = emit::Less(n, n.Emit(ir::Abs{}, {peak}),
                                std::numeric_limits<double>::infinity());
  peak = emit::Where(n, is_finite, peak, 0);
  Value* powers = n.Emit(ir::Exp{}, {emit::Sub(n, x, peak)});
  Value* log = n.Emit(ir::Log{}, {reduce(Combiner::kSum, powers)});
  return emit::Add(n, log, reduce(Combiner::kMax, peak));
}

template <bool kProduct>
Value* Cumulative(NodeContext& n) {
  return n.Emit(ir::Cumulative{.product = kProduct,
                               .exclusive = n.GetBool("exclusive", false),
                               .reverse = n.GetBool("reverse", false)},
                {n.input(0), n.input(1)});
}

}  // namespace

void AddReductions(Bridge& bridge) {
  bridge.Add("CumProd", Cumulative<true>);
  bridge.Add("CumSum", Cumulative<false>);
  bridge.Add("ReduceL1", ReduceL1);
  bridge.Add("ReduceL2", InWideFloats<L2>);
  bridge.Add("ReduceLogSum", InWideFloats<LogSum>);
  bridge.Add("ReduceLogSumExp", InWideFloats<LogSumExp>);
  bridge.Add("ReduceMax", Reduce<Combiner::kMax>);
  bridge.Add("ReduceMean", Reduce<Combiner::kMean>);
  bridge.Add("ReduceMin", Reduce<Combiner::kMin>);
  bridge.Add("ReduceProd", Reduce<Combiner::kProduct>);
  bridge.Add("ReduceSum", Reduce<Combiner::kSum>);
  bridge.Add("ReduceSumSquare", ReduceSumSquare);
}

}  // namespace ge::onnx
