#include "adapters/onnx/classical.h"

#include <cmath>
#include <numbers>

#include "formats/cast.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/searching.h"

namespace ge::onnx {
namespace {

// With Winitzki's approximation of the inverse error function, as in ONNX
// Runtime.
Value* Probit(NodeContext& n, Value* p) {
  constexpr double kShape = 0.147;
  Value* x = emit::Sub(n, emit::Mul(n, p, 2), 1);
  Value* log =
      n.Emit(ir::Log{}, {emit::Mul(n, emit::Sub(n, 1, x), emit::Add(n, x, 1))});
  Value* middle =
      emit::Add(n, emit::Mul(n, log, 0.5), 2 / (std::numbers::pi * kShape));
  Value* root = n.Emit(ir::Sqrt{}, {emit::Sub(n, emit::Mul(n, middle, middle),
                                              emit::Div(n, log, kShape))});
  Value* size =
      n.Emit(ir::Sqrt{}, {emit::Max(n, emit::Sub(n, root, middle), 0)});
  return emit::Mul(n, emit::Mul(n, size, n.Emit(ir::Sign{}, {x})),
                   std::numbers::sqrt2);
}

Value* SoftmaxOfNonzeros(NodeContext& n, Value* scores) {
  constexpr double kZero = 1e-7;
  Value* is_zero = emit::LessOrEqual(n, n.Emit(ir::Abs{}, {scores}), kZero);
  return n.Emit(ir::Softmax{}, {emit::Where(n, is_zero, -INFINITY, scores)});
}

}  // namespace

Value* Numbers(NodeContext& n, DataType dtype,
               const std::vector<double>& numbers,
               const std::vector<int64_t>& dims) {
  if (CountElements(dims).value_or(-1) != std::ssize(numbers)) {
    return n.Invalid("expected numbers for the shape ", FormatList(dims),
                     ", got ", numbers.size());
  }
  const auto tensor = CastTensor(MakeTensor(dims, numbers), dtype);
  return tensor.ok() ? n.Constant(*tensor) : n.Fail(tensor.status());
}

Value* Numbers(NodeContext& n, DataType dtype,
               const std::vector<double>& numbers) {
  return Numbers(n, dtype, numbers, {std::ssize(numbers)});
}

std::vector<double> GetTensorNumbers(NodeContext& n, std::string_view name) {
  if (!n.Has(name)) return {};
  const auto numbers = emit::ConstantNumbers(n.GetTensor(name));
  if (!numbers) n.Invalid("attribute ", Quoted(name), " must hold numbers");
  return numbers.value_or(std::vector<double>());
}

Value* GetStringsOrInts(NodeContext& n, std::string_view strings,
                        std::string_view ints) {
  const std::vector<std::string> texts = n.GetStrings(strings);
  const std::vector<int64_t> numbers = n.GetInts(ints);
  if (texts.empty() == numbers.empty()) {
    return n.Invalid("expected either ", Quoted(strings), " or ", Quoted(ints));
  }
  return texts.empty() ? n.Ints(numbers) : StringVector(n, texts);
}

Value* FeatureRows(NodeContext& n, DataType dtype) {
  Value* x = emit::Cast(n, n.input(0), dtype);
  const int64_t rank = n.RankOf(x);
  if (rank == 1) return emit::Unsqueeze(n, x, {0});
  return rank == 2 ? x
                   : n.Invalid("expected a row or a matrix of features, got ",
                               x->type);
}

Transform GetTransform(NodeContext& n) {
  return static_cast<Transform>(
      n.GetChoice("post_transform",
                  {"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}));
}

Value* Transformed(NodeContext& n, Value* scores, Transform transform) {
  if (transform == Transform::kProbit) return Probit(n, scores);
  if (transform == Transform::kNone || scores->type.dim(1) == 1) return scores;
  if (transform == Transform::kLogistic) return n.Emit(ir::Sigmoid{}, {scores});
  return transform == Transform::kSoftmax ? n.Emit(ir::Softmax{}, {scores})
                                          : SoftmaxOfNonzeros(n, scores);
}

Value* BothClasses(NodeContext& n, Value* score, bool is_probability,
                   Transform transform) {
  Value* both = emit::Mul(n, score, Numbers(n, score->type.dtype, {-1, 1}));
  if (transform == Transform::kLogistic) return Transformed(n, both, transform);
  if (is_probability) {
    both = emit::Add(n, both, Numbers(n, score->type.dtype, {1, 0}));
  }
  return transform == Transform::kProbit ? Probit(n, both) : both;
}

Value* BestLabel(NodeContext& n, Value* labels, Value* scores) {
  return emit::Gather(n, labels, n.Emit(ir::ArgMax{.axis = 1}, {scores}));
}

Value* LabelAbove(NodeContext& n, Value* labels, Value* score,
                  double threshold) {
  Value* is_above = emit::Less(n, threshold, emit::Squeeze(n, score, {1}));
  return emit::Gather(n, labels, emit::Cast(n, is_above, DT_INT64));
}

// As a product, in float64 because its terms cancel.
Value* SquaredDistances(ir::Builder& b, Value* x, Value* y) {
  const DataType dtype = x->type.dtype;
  x = emit::Cast(b, x, DT_DOUBLE);
  y = emit::Cast(b, y, DT_DOUBLE);
  Value* squares =
      emit::Add(b, emit::Sum(b, emit::Mul(b, x, x), {1}, /*keep_dims=*/true),
                emit::Sum(b, emit::Mul(b, y, y), {1}));
  Value* products = b.Emit(ir::MatMul{.transpose_b = true}, {x, y});
  Value* distances =
      emit::Max(b, emit::Sub(b, squares, emit::Mul(b, products, 2)), 0);
  // An infinite entry would make that difference NaN.
  distances =
      emit::Where(b, emit::Equal(b, squares, INFINITY), squares, distances);
  return emit::Cast(b, distances, dtype);
}

}  // namespace ge::onnx
