#include <bit>
#include <cstdint>

#include "adapters/onnx/operators.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/numerics.h"
#include "ir/ops/reductions.h"

// Operators that draw random numbers. ONNX fixes their distribution, not the
// numbers that a seed gives.
namespace ge::onnx {
namespace {

// Ours is never 0, which stands for no seed.
int64_t GetSeed(NodeContext& n) {
  if (!n.Has("seed")) return 0;
  const double seed = n.type() == "Dropout"
                          ? static_cast<double>(n.GetInt("seed"))
                          : n.GetFloat("seed");
  return std::bit_cast<int64_t>(seed) | 1;
}

// In float32 for the types that are narrower.
Value* Draw(NodeContext& n, Value* shape, DataType dtype, bool normal = false) {
  return n.Emit(ir::Random{.dtype = dtype == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT,
                           .normal = normal,
                           .seed = GetSeed(n)},
                {shape});
}

template <bool kNormal>
Value* Random(NodeContext& n) {
  const bool like = n.type().ends_with("Like");
  Value* shape = like ? emit::Shape(n, n.input(0)) : n.Ints(n.GetInts("shape"));
  const DataType dtype =
      GetDataType(n, "dtype", like ? n.input(0)->type.dtype : DT_FLOAT);
  if (!IsFloat(dtype)) return n.Invalid("expected a float type, got ", dtype);
  const double offset = n.GetFloat(kNormal ? "mean" : "low", 0);
  const double scale =
      kNormal ? n.GetFloat("scale", 1) : n.GetFloat("high", 1) - offset;
  Value* y = Draw(n, shape, dtype, kNormal);
  return emit::Cast(n, emit::Add(n, emit::Mul(n, y, scale), offset), dtype);
}

Value* Bernoulli(NodeContext& n) {
  Value* p = emit::Widen(n, n.input(0));
  Value* hits = emit::Less(n, Draw(n, emit::Shape(n, p), p->type.dtype), p);
  return emit::Cast(n, hits, GetDataType(n, "dtype", n.input(0)->type.dtype));
}

// Counts the `bounds` in a row that each of that row's `draws` passes, apart
// from the last. The bounds ascend, so this is a binary search.
Value* CountPassed(NodeContext& n, Value* bounds, Value* draws) {
  const ir::Dim classes = bounds->type.shape ? bounds->type.dim(1) : ir::Dim();
  const int64_t most = classes.is_constant() ? classes.value() : INT32_MAX;
  Value* last = emit::Sub(n, emit::Extent(n, bounds, 1), 1);
  Value* count = emit::Full(n, DT_INT64, {emit::Shape(n, draws)}, 0);
  for (int64_t step = std::bit_floor<uint64_t>(most); step > 0; step /= 2) {
    Value* further = emit::Min(n, emit::Add(n, count, n.Int(step)), last);
    Value* bound = n.Emit(ir::GatherElements{.axis = 1},
                          {bounds, emit::Sub(n, further, 1)});
    count = emit::Where(n, emit::LessOrEqual(n, bound, draws), further, count);
  }
  return count;
}

// A sample is the number of classes whose cumulative weight its draw passes.
Value* Multinomial(NodeContext& n) {
  Value* logits = emit::Cast(n, n.input(0), DT_DOUBLE);
  Value* peak = n.Emit(ir::ReduceMax{.axes = {1}, .keep_dims = true}, {logits});
  Value* weights = n.Emit(ir::Exp{}, {emit::Sub(n, logits, peak)});
  Value* bounds = n.Emit(ir::Cumulative{}, {weights, n.Int(1)});
  Value* shape =
      emit::Ints(n, {emit::Extent(n, logits, 0), n.GetInt("sample_size", 1)});
  Value* draws =
      emit::Mul(n, Draw(n, shape, DT_DOUBLE), emit::Slice(n, bounds, 1, -1));
  return emit::Cast(n, CountPassed(n, bounds, draws),
                    GetDataType(n, "dtype", DT_INT32));
}

Values Dropout(NodeContext& n) {
  Value* x = n.input(0);
  Value* ratio = n.optional_input(1);
  Value* training = n.optional_input(2);
  if (!training || KnownInt(training) == 0) {
    for (const char* unused : {"ratio", "seed", "is_test"}) n.Ignore(unused);
    if (!n.has_output(1)) return {x};
    const DataType mask = n.version() < 10 ? x->type.dtype : DT_BOOL;
    return {x, emit::Full(n, mask, {emit::Shape(n, x)}, 1)};
  }
  Value* wide = emit::Widen(n, x);
  const DataType dtype = wide->type.dtype;
  ratio =
      ratio ? emit::Cast(n, AsScalar(n, ratio), dtype) : n.Scalar(dtype, 0.5);
  ratio = emit::Where(n, AsScalar(n, training), ratio, 0);
  Value* kept = emit::LessOrEqual(n, ratio, Draw(n, emit::Shape(n, x), dtype));
  Value* scaled = emit::Div(n, wide, emit::Sub(n, 1, ratio));
  return {emit::Cast(n, emit::Where(n, kept, scaled, 0), x->type.dtype), kept};
}

}  // namespace

void AddRandom(Bridge& bridge) {
  bridge.Add("Bernoulli", Bernoulli);
  bridge.Add("Dropout", Dropout);
  bridge.Add("Multinomial", Multinomial);
  bridge.Add("RandomNormal", Random<true>);
  bridge.Add("RandomNormalLike", Random<true>);
  bridge.Add("RandomUniform", Random<false>);
  bridge.Add("RandomUniformLike", Random<false>);
}

}  // namespace ge::onnx
