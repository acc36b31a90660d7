#include <algorithm>
#include <cmath>

#include "adapters/onnx/classical.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"

// Operators that prepare numeric features for classical models.
namespace ge::onnx {
namespace {

Value* FloatsOr(NodeContext& n, std::string_view name, DataType dtype,
                double fallback) {
  const std::vector<double> numbers = n.GetFloats(name);
  return numbers.empty() ? n.Scalar(dtype, fallback)
                         : Numbers(n, dtype, numbers);
}

Value* ArrayFeatureExtractor(NodeContext& n) {
  Value* x = n.input(0);
  if (n.RankOf(x) == 1) x = emit::Unsqueeze(n, x, {0});
  return emit::Gather(n, x, emit::Ints(n, {n.input(1)}), -1);
}

Value* Binarizer(NodeContext& n) {
  Value* x = n.input(0);
  Value* above =
      emit::Less(n, n.GetFloat("threshold", 0), emit::Cast(n, x, DT_DOUBLE));
  return emit::Cast(n, above, x->type.dtype);
}

Value* Scaler(NodeContext& n) {
  const DataType dtype =
      n.input(0)->type.dtype == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT;
  Value* x = emit::Sub(n, emit::Cast(n, n.input(0), dtype),
                       FloatsOr(n, "offset", dtype, 0));
  return emit::Cast(n, emit::Mul(n, x, FloatsOr(n, "scale", dtype, 1)),
                    DT_FLOAT);
}

Value* Imputer(NodeContext& n) {
  Value* x = n.input(0);
  const DataType dtype = x->type.dtype;
  const double real = n.GetFloat("replaced_value_float", 0);
  const int64_t integer = n.GetInt("replaced_value_int64", 0);
  Value* reals = Numbers(n, dtype, n.GetFloats("imputed_value_floats"));
  Value* integers = n.Ints(n.GetInts("imputed_value_int64s"));
  if (!IsFloat(dtype)) {
    return emit::Where(n, emit::Equal(n, x, integer),
                       emit::Cast(n, integers, dtype), x);
  }
  Value* is_missing =
      std::isnan(real) ? n.Emit(ir::IsNaN{}, {x}) : emit::Equal(n, x, real);
  return emit::Where(n, is_missing, reals, x);
}

// A row whose norm is 0 stays as it is.
Value* Normalizer(NodeContext& n) {
  enum Norm { kMax, kL1, kL2 };
  const int kind = n.GetChoice("norm", {"MAX", "L1", "L2"});
  Value* x = emit::Cast(n, n.input(0), DT_FLOAT);
  Value* norm =
      kind == kMax
          ? n.Emit(ir::ReduceMax{.axes = {-1}, .keep_dims = true}, {x})
          : emit::Sum(n,
                      kind == kL1 ? n.Emit(ir::Abs{}, {x}) : emit::Mul(n, x, x),
                      {-1}, /*keep_dims=*/true);
  if (kind == kL2) norm = n.Emit(ir::Sqrt{}, {norm});
  return emit::Div(n, x, emit::Where(n, emit::Equal(n, norm, 0), 1, norm));
}

// Each input is cut, or padded with zeros, to its stated number of features.
Value* FeatureVectorizer(NodeContext& n) {
  const std::vector<int64_t> widths = n.GetInts("inputdimensions");
  if (widths.size() != n.input_count()) {
    return n.Invalid("expected inputdimensions for ", n.input_count(),
                     " inputs, got ", widths.size());
  }
  Values parts = n.inputs();
  for (size_t i = 0; i < parts.size(); ++i) {
    Value* x = emit::Cast(n, parts[i], DT_FLOAT);
    x = FoldToMatrix(n, x, n.RankOf(x) > 1 ? 1 : 0);
    Value* lacking = emit::Sub(n, widths[i], emit::Extent(n, x, 1));
    parts[i] = n.Emit(ir::Pad{}, {x, emit::Ints(n, {0, 0, 0, lacking})});
  }
  return emit::Concat(n, parts, 1);
}

}  // namespace

void AddFeatures(Bridge& bridge) {
  bridge.Add("ai.onnx.ml.ArrayFeatureExtractor", ArrayFeatureExtractor);
  bridge.Add("ai.onnx.ml.Binarizer", Binarizer);
  bridge.Add("ai.onnx.ml.FeatureVectorizer", FeatureVectorizer);
  bridge.Add("ai.onnx.ml.Imputer", Imputer);
  bridge.Add("ai.onnx.ml.Normalizer", Normalizer);
  bridge.Add("ai.onnx.ml.Scaler", Scaler);
}

}  // namespace ge::onnx
