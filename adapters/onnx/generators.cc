#include "adapters/onnx/operators.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/positional.h"

// Operators that make tensors from nothing but numbers and shapes.
namespace ge::onnx {
namespace {

Value* Constant(NodeContext& n) {
  if (n.Has("value_int")) return n.Int(n.GetInt("value_int"));
  if (n.Has("value_ints")) return n.Ints(n.GetInts("value_ints"));
  if (n.Has("value_float")) {
    return n.Scalar(DT_FLOAT, n.GetFloat("value_float"));
  }
  if (n.Has("value_floats")) {
    const std::vector<double> wide = n.GetFloats("value_floats");
    const std::vector<float> values(wide.begin(), wide.end());
    return n.Constant(MakeTensor({std::ssize(values)}, values));
  }
  if (n.Has("value_string"))
    return StringScalar(n, n.GetString("value_string"));
  if (n.Has("value_strings"))
    return StringVector(n, n.GetStrings("value_strings"));
  return n.GetTensor(n.Has("sparse_value") ? "sparse_value" : "value");
}

Value* ConstantOfShape(NodeContext& n) {
  if (!n.Has("value")) return emit::Full(n, DT_FLOAT, {n.input(0)}, 0);
  Value* value = AsScalar(n, n.GetTensor("value"));
  if (const auto known = KnownTensor(value)) value = n.Constant(*known);
  return emit::Expand(n, value, {n.input(0)});
}

// ceil((limit - start) / delta), in int64.
Value* CountSteps(NodeContext& n, Value* start, Value* limit, Value* delta) {
  const bool real = IsFloat(limit->type.dtype);
  if (!real) {
    start = emit::Cast(n, start, DT_INT64);
    limit = emit::Cast(n, limit, DT_INT64);
    delta = emit::Cast(n, delta, DT_INT64);
  }
  Value* span = KnownFloat(start) == 0 ? limit : emit::Sub(n, limit, start);
  if (real) {
    Value* steps = emit::Div(n, emit::Cast(n, span, DT_DOUBLE),
                             emit::Cast(n, delta, DT_DOUBLE));
    return emit::Cast(n, n.Emit(ir::Ceil{}, {steps}), DT_INT64);
  }
  if (KnownInt(delta) == 1) return span;
  Value* slack = emit::Sub(n, delta, n.Emit(ir::Sign{}, {delta}));
  return emit::Div(n, emit::Add(n, span, slack), delta);
}

Value* Range(NodeContext& n) {
  const DataType dtype = n.input(0)->type.dtype;
  const DataType stash = GetDataType(n, "stash_type", DT_FLOAT);
  const DataType working =
      IsFloat(dtype) && BitWidth(dtype) < 32 ? stash : dtype;
  const auto read = [&](size_t i) {
    return emit::Cast(n, AsScalar(n, n.input(i)), working);
  };
  Value* start = read(0);
  Value* limit = read(1);
  Value* delta = read(2);
  if (KnownFloat(delta) == 0) return n.Invalid("delta must not be 0");
  const Values operands = {CountSteps(n, start, limit, delta), start, delta};
  // The elements of a short range are tracked through its parts.
  const bool is_short =
      KnownInt(operands[0]).value_or(INT64_MAX) <= ir::kMaxTrackedElements;
  const bool is_iota =
      working == DT_INT64 && KnownInt(start) == 0 && KnownInt(delta) == 1;
  Value* y = is_iota    ? emit::Iota(n, operands[0])
             : is_short ? ir::Range().Decompose(n, operands)
                        : n.Emit(ir::Range{}, operands);
  return emit::Cast(n, y, dtype);
}

Value* EyeLike(NodeContext& n) {
  Value* x = n.input(0);
  if (x->type.shape && x->type.rank() != 2) {
    return n.Invalid("expected a matrix, got ", x->type);
  }
  Value* rows = emit::Iota(n, emit::Extent(n, x, 0));
  Value* diagonal = emit::Add(n, rows, n.GetInt("k", 0));
  Value* ones = emit::Equal(n, emit::Unsqueeze(n, diagonal, {1}),
                            emit::Iota(n, emit::Extent(n, x, 1)));
  return emit::Cast(n, ones, GetDataType(n, "dtype", x->type.dtype));
}

Value* Trilu(NodeContext& n) {
  Value* k = n.has_input(1) ? AsScalar(n, n.input(1)) : n.Int(0);
  return n.Emit(ir::Trilu{n.GetBool("upper", true)}, {n.input(0), k});
}

Value* OneHot(NodeContext& n) {
  Value* indices = emit::Cast(n, n.input(0), DT_INT64);
  Value* depth = emit::Cast(n, AsScalar(n, n.input(1)), DT_INT64);
  if (n.version() >= 11) {
    indices = emit::Where(n, emit::Less(n, indices, 0),
                          emit::Add(n, indices, depth), indices);
  }
  const int64_t rank = n.RankOf(indices) + 1;
  const int64_t axis = n.ResolveAxis(n.GetInt("axis", -1), rank);
  Value* classes = emit::AlongAxis(n, emit::Iota(n, depth), axis, rank);
  Value* hot = emit::Equal(n, emit::Unsqueeze(n, indices, {axis}), classes);
  Value* off_on = emit::Reshape(n, n.input(2), {2});
  return emit::Where(n, hot, emit::Gather(n, off_on, 1),
                     emit::Gather(n, off_on, 0));
}

}  // namespace

void AddGenerators(Bridge& bridge) {
  bridge.Add("Constant", Constant);
  bridge.Add("ConstantOfShape", ConstantOfShape);
  bridge.Add("EyeLike", EyeLike);
  bridge.Add("OneHot", OneHot);
  bridge.Add("Range", Range);
  bridge.Add("Trilu", Trilu);
}

}  // namespace ge::onnx
