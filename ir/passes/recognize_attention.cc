#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "ir/emit.h"
#include "ir/ops/attention.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/shapes.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {
namespace {

// How many nodes may stand between the product and the softmax.
constexpr int kMaxSteps = 6;

// product * row_scale * scale, and then the masks: each an Add or a Where with
// the scores as operand `index`, from the innermost.
struct Scores {
  Node* product;
  Value* row_scale = nullptr;
  double scale = 1;
  std::vector<Use> masks;
};

// The extents before the last two.
Dims BatchOf(const ValueType& type) {
  return {type.shape->begin(), type.shape->end() - 2};
}

bool SameBatch(const Value* a, const Value* b) {
  return a->type.rank() >= 3 && b->type.rank() >= 3 &&
         BatchOf(a->type) == BatchOf(b->type);
}

// Whether `node` is a view that only groups the matrices of a batch anew.
bool Regroups(const Node* node) {
  if (!IsKind(node, OpKind::kView)) return false;
  const ValueType& from = node->operand(0)->type;
  const ValueType& to = node->result()->type;
  return from.rank() >= 3 && to.rank() >= 3 && from.dim(-1) == to.dim(-1) &&
         from.dim(-2) == to.dim(-2) &&
         Product(BatchOf(from)) == Product(BatchOf(to));
}

// Takes a constant factor or divisor off `value`, and gives it as a factor.
double PeelScale(Value*& value) {
  Value* x = nullptr;
  double c = 0;
  if (!Matches(value, OneOf({Is<Mul>({&x, &c}), Is<Div>({&x, &c})}))) return 1;
  const double factor = value->producer()->Is<Mul>() ? c : 1 / c;
  if (!std::isnormal(static_cast<float>(factor))) return 1;
  value = x;
  return factor;
}

// product * factors, with a factor for each row or head.
std::optional<Scores> ParseRowScale(Value* value) {
  Value* product = nullptr;
  Value* factors = nullptr;
  if (!Matches(value, Is<Mul>({Is<MatMul>().As(&product), &factors})) ||
      !product->sole_consumer() || factors->type.dim(-1) != 1 ||
      !SameShape(product->type, value->type)) {
    return std::nullopt;
  }
  return Scores{product->producer(), factors};
}

// Whether `node` masks the scores that are its operand `index`.
bool IsMask(const Node& node, size_t index) {
  // Exporters give the length of a mask a name of its own, so it cannot be
  // compared with the number of keys. The product with the values does that.
  ValueType masked = node.result()->type;
  const ValueType& scores = node.operand(index)->type;
  if (masked.rank() > 0 && scores.dim(-1) != 1)
    masked.shape->back() = scores.dim(-1);
  if (!SameShape(scores, masked)) return false;
  return node.Is<Add>() || (index > 0 && ScalarOf(node.operand(3 - index)));
}

std::optional<Scores> ParseScores(Value* value, int steps) {
  Node* node = value->producer();
  if (!node || !value->sole_consumer() || steps < 0) return std::nullopt;
  if (node->Is<MatMul>()) return Scores{node};
  if (Regroups(node)) return ParseScores(node->operand(0), steps - 1);
  Value* unscaled = value;
  if (const double factor = PeelScale(unscaled); unscaled != value) {
    std::optional<Scores> scores = ParseScores(unscaled, steps - 1);
    if (!scores || !scores->masks.empty()) return std::nullopt;
    scores->scale *= factor;
    return scores;
  }
  if (!node->Is<Add>() && !node->Is<Where>()) return ParseRowScale(value);
  for (size_t i = 0; i < node->operands().size(); ++i) {
    if (!IsMask(*node, i)) continue;
    if (auto scores = ParseScores(node->operand(i), steps - 1)) {
      scores->masks.push_back({node, i});
      return scores;
    }
  }
  return std::nullopt;
}

// The B and H of the Attention, whose product is the number of matrices.
struct Grouping {
  Dim batch;
  Dim heads;
};

// As the model itself groups them, where it shows that.
Grouping ChooseGrouping(const Scores& scores, const Value* q) {
  std::vector<const Value*> candidates = {q};
  for (const Use& mask : scores.masks)
    candidates.push_back(mask.node->result());
  if (Regroups(q->producer())) candidates.push_back(q->producer()->operand(0));
  for (const Value* candidate : candidates) {
    if (candidate->type.rank() < 4) continue;
    Dims batch = BatchOf(candidate->type);
    const Dim heads = std::exchange(batch.back(), 1);
    return {Product(batch), heads};
  }
  return {q->type.dim(0), 1};
}

Value* Regroup(Value* x, const Grouping& to, Rewriter& rewriter) {
  if (BatchOf(x->type) == Dims{to.batch, to.heads}) return x;
  return EmitReshape(rewriter, x,
                     {to.batch, to.heads, x->type.dim(-2), x->type.dim(-1)});
}

// What broadcasts against scores grouped as `to`, as `mask` does against
// scores of the type `from`.
Value* RegroupMask(Value* mask, const ValueType& from, const Grouping& to,
                   Rewriter& rewriter) {
  const ValueType& type = mask->type;
  Dims shape = BatchOf(from);
  if (type.rank() <= 2 || shape == Dims{to.batch, to.heads}) return mask;
  const Dim rows = type.dim(-2);
  const Dim columns = type.dim(-1);
  // A mask that is alike for all heads can stay so if they keep their axis.
  const bool keeps_heads = shape.back() == to.heads;
  const Dim heads = keeps_heads ? type.dim(-3) : to.heads;
  if (keeps_heads) shape.back() = heads;
  const Dim count = Product(BatchOf(type));
  if (count == 1 || (keeps_heads && count == heads)) {
    return EmitReshape(rewriter, mask, {count, rows, columns});
  }
  shape.insert(shape.end(), {rows, columns});
  if (type.shape != shape) {
    mask = rewriter.Emit(
        Expand{},
        {mask, EmitDimensions(rewriter, shape, {std::ssize(shape)}, DT_INT64)});
  }
  return EmitReshape(rewriter, mask, {to.batch, heads, rows, columns});
}

bool IsAllZero(const Value* value) {
  const auto numbers = emit::ConstantNumbers(value);
  return numbers && std::ranges::count(*numbers, 0.0) == std::ssize(*numbers);
}

// What the masks make of scores that are all zero. Null if nothing.
Value* EmitMask(const Scores& scores, const Grouping& to, Rewriter& rewriter) {
  Builder& b = rewriter.builder();
  Value* mask = nullptr;
  for (const auto& [node, index] : scores.masks) {
    const ValueType& type = node->result()->type;
    Values operands = node->operands();
    if (node->Is<Add>() && IsAllZero(operands[1 - index])) continue;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (i != index)
        operands[i] = RegroupMask(operands[i], type, to, rewriter);
    }
    operands[index] = mask ? mask : b.Scalar(type.dtype, 0);
    mask = !mask && node->Is<Add>() ? operands[1 - index]
                                    : b.EmitAll(node->shared_op(), operands)[0];
  }
  return mask;
}

// Which scores no Where among the masks replaces. Null if there is no Where.
Value* EmitKeep(const Scores& scores, const Grouping& to, Rewriter& rewriter) {
  Value* keep = nullptr;
  for (const auto& [node, index] : scores.masks) {
    if (!node->Is<Where>()) continue;
    Value* kept =
        RegroupMask(node->operand(0), node->result()->type, to, rewriter);
    if (index == 2) kept = rewriter.Emit(Not{}, {kept});
    keep = keep ? emit::And(rewriter.builder(), keep, kept) : kept;
  }
  return keep;
}

Value* SwapLastTwoAxes(Builder& b, Value* x) {
  Axes perm = emit::AxisRange(0, x->type.rank());
  std::swap(perm.back(), perm[perm.size() - 2]);
  return emit::Transpose(b, x, perm);
}

// The Softmax along the last axis whose result `root` multiplies by values, or
// null. `nan_guard` tells whether its NaNs are made 0 on the way.
const Node* MatchWeights(const Node& root, bool& nan_guard) {
  if (!root.Is<MatMul>() || root.As<MatMul>()->transpose_a) return nullptr;
  Value* guarded = root.operand(0);
  if (!guarded->sole_consumer()) return nullptr;
  if (Regroups(guarded->producer())) guarded = guarded->producer()->operand(0);
  Value* weights = nullptr;
  if (!guarded->sole_consumer() ||
      !Matches(guarded, OneOf({Is<Softmax>().As(&weights),
                               Is<Where>({Is<IsNaN>({&weights}), 0.0,
                                          Is<Softmax>().As(&weights)})}))) {
    return nullptr;
  }
  nan_guard = guarded != weights;
  if (nan_guard && (weights->is_output() || weights->uses().size() != 2 ||
                    !guarded->producer()->operand(0)->sole_consumer())) {
    return nullptr;
  }
  const Softmax& softmax = *weights->producer()->As<Softmax>();
  const bool is_last =
      softmax.axis == -1 || softmax.axis == weights->type.rank() - 1;
  return is_last && !softmax.log ? weights->producer() : nullptr;
}

// Softmax(scale * q k^T + masks) v => Attention(q, k, v, mask, keep)
void Recognize(Node& root, Rewriter& rewriter) {
  Attention attention = {.literal = true};
  const Node* softmax = MatchWeights(root, attention.nan_guard);
  if (softmax == nullptr) return;
  const auto scores = ParseScores(softmax->operand(0), kMaxSteps);
  if (!scores) return;
  Value* q = scores->product->operand(0);
  Value* k = scores->product->operand(1);
  Value* v = root.operand(1);
  attention.scale = scores->scale * PeelScale(q) * PeelScale(k);
  if (!SameBatch(q, k) || !SameBatch(root.operand(0), v)) return;

  Builder& b = rewriter.builder();
  const Grouping grouping = ChooseGrouping(*scores, q);
  const MatMul& product = *scores->product->As<MatMul>();
  if (product.transpose_a) q = SwapLastTwoAxes(b, q);
  if (!product.transpose_b) k = SwapLastTwoAxes(b, k);
  if (root.As<MatMul>()->transpose_b) v = SwapLastTwoAxes(b, v);
  if (scores->row_scale != nullptr) q = b.Emit(Mul{}, {q, scores->row_scale});
  if (!b.status().ok()) return;
  Values operands;
  for (Value* x : {q, k, v}) operands.push_back(Regroup(x, grouping, rewriter));
  operands.push_back(EmitMask(*scores, grouping, rewriter));
  operands.push_back(EmitKeep(*scores, grouping, rewriter));
  Value* result = b.Emit(attention, operands);
  if (!SameBatch(result, root.result())) {
    result = EmitReshape(rewriter, result, *root.result()->type.shape);
  }
  rewriter.Replace(result);
}

// [B, G, N, D] of which `x` repeats each head, or null.
Value* Unrepeated(Value* x) {
  Value* wide = nullptr;
  Value* narrow = nullptr;
  if (!Matches(x, Is<Reshape>({Is<Expand>({&narrow}).As(&wide)})))
    return nullptr;
  const ValueType& type = x->type;
  const Dim groups = wide->type.dim(1);
  const auto repeated = [&](const Dim& times) {
    return Dims{type.dim(0), groups, times, type.dim(2), type.dim(3)};
  };
  return narrow->type.shape == repeated(1) &&
                 wide->type.shape == repeated(wide->type.dim(2))
             ? narrow
             : nullptr;
}

// Attention(q, repeated k, repeated v) => Attention(q, k, v)
void ShareKeys(Node& root, Rewriter& rewriter) {
  const Attention* attention = root.As<Attention>();
  if (attention == nullptr || attention->heads != 0) return;
  Value* k = Unrepeated(root.operand(1));
  Value* v = Unrepeated(root.operand(2));
  if (!k || !v || k->type.dim(1) != v->type.dim(1)) return;
  Values operands = root.operands();
  operands[1] = emit::Squeeze(rewriter.builder(), k, {2});
  operands[2] = emit::Squeeze(rewriter.builder(), v, {2});
  rewriter.Replace(*attention, operands);
}

}  // namespace

absl::Status RecognizeAttention(Rewriter& rewriter) {
  // The transpose that gives the keys back their form merges at once.
  return rewriter.Apply({Recognize, MergeRearrangements, ShareKeys});
}

}  // namespace ge::ir::passes
