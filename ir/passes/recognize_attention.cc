#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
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

// How many masks and scales may stand between the product and the softmax.
constexpr int kMaxSteps = 4;
// Adding a score to a number below this leaves the number as it is.
constexpr double kAbsorbingFill = -1e30;

// scale * product + the masks, each an Add or a Where with the scores as
// operand `index`, from the innermost.
struct Scores {
  Node* product;
  double scale = 1;
  std::vector<Use> masks;
};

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

// Whether `node` masks the scores that are its operand `index`.
bool IsMask(const Node& node, size_t index) {
  if (node.Is<Add>()) return true;
  return node.Is<Where>() && index > 0 &&
         ScalarOf(node.operand(3 - index)).value_or(0) <= kAbsorbingFill;
}

std::optional<Scores> ParseScores(Value* value, int steps) {
  Node* node = value->producer();
  if (!node || !value->sole_consumer() || steps < 0) return std::nullopt;
  if (node->Is<MatMul>()) return Scores{node};
  Value* unscaled = value;
  if (const double factor = PeelScale(unscaled); unscaled != value) {
    std::optional<Scores> scores = ParseScores(unscaled, steps - 1);
    if (!scores || !scores->masks.empty()) return std::nullopt;
    scores->scale *= factor;
    return scores;
  }
  for (size_t i = 0; i < node->operands().size(); ++i) {
    if (!IsMask(*node, i) || !SameShape(node->operand(i)->type, value->type)) {
      continue;
    }
    if (std::optional<Scores> scores =
            ParseScores(node->operand(i), steps - 1)) {
      scores->masks.push_back({node, i});
      return scores;
    }
  }
  return std::nullopt;
}

// What the masks make of scores that are all zero. Null if there are none.
Value* EmitMask(const Scores& scores, Builder& b) {
  Value* mask = nullptr;
  for (const auto& [node, index] : scores.masks) {
    Values operands = node->operands();
    if (mask == nullptr && node->Is<Add>()) {
      mask = operands[1 - index];
      continue;
    }
    operands[index] = mask ? mask : b.Scalar(node->result()->type.dtype, 0);
    mask = b.EmitAll(node->shared_op(), operands)[0];
  }
  return mask;
}

bool IsAllZero(const Value* value) {
  const auto numbers = emit::ConstantNumbers(value);
  return numbers && std::ranges::count(*numbers, 0.0) == std::ssize(*numbers);
}

Value* SwapLastTwoAxes(Builder& b, Value* x) {
  Axes perm = emit::AxisRange(0, x->type.rank());
  std::swap(perm.back(), perm[perm.size() - 2]);
  return emit::Transpose(b, x, perm);
}

bool SameBatch(const ValueType& a, const ValueType& b) {
  return a.rank() >= 3 && a.rank() == b.rank() &&
         std::equal(a.shape->begin(), a.shape->end() - 2, b.shape->begin());
}

// `x` of [..., H, rows, columns] as [B, H, rows, columns], and of
// [B, rows, columns] as [B, 1, rows, columns].
Value* WithFourAxes(Value* x, Rewriter& rewriter) {
  const ValueType& type = x->type;
  if (type.rank() == 3) return emit::Unsqueeze(rewriter.builder(), x, {1});
  if (type.rank() <= 4) return x;
  const Dim batch = Product(std::span(*type.shape).first(type.rank() - 3));
  return EmitReshape(rewriter, x,
                     {batch, type.dim(-3), type.dim(-2), type.dim(-1)});
}

// The mask for operands that WithFourAxes() has changed from `shape`, or null.
Value* MaskWithFourAxes(Value* mask, const Dims& shape, Rewriter& rewriter) {
  if (shape.size() == 4 || mask->type.rank() < 3) return mask;
  if (shape.size() > 4 && mask->type.rank() == 3) return mask;
  const Dims& extents = *mask->type.shape;
  const std::span<const Dim> batch(extents.begin(), extents.end() - 3);
  const bool is_alike =
      std::ranges::equal(batch, std::span(shape).first(shape.size() - 3));
  return is_alike || Product(batch) == 1 ? WithFourAxes(mask, rewriter)
                                         : nullptr;
}

// Softmax(scale * q k^T + masks) v => Attention(q, k, v, mask)
//
// A Where that puts a very low number in place of a score becomes a term of the
// mask, which is the same for every finite score.
void Recognize(Node& root, Rewriter& rewriter) {
  Value* weights = nullptr;
  Value* v = nullptr;
  if (!rewriter.Match(
          root, Is<MatMul>({OneOf({Is<Softmax>().As(&weights),
                                   Is<Where>({Is<IsNaN>({&weights}), 0.0,
                                              Is<Softmax>().As(&weights)})}),
                            &v})) ||
      !rewriter.CanCollapse() || root.operand(0) == v) {
    return;
  }
  const Softmax& softmax = *weights->producer()->As<Softmax>();
  const int64_t rank = weights->type.rank();
  const MatMul& second = *root.As<MatMul>();
  if (softmax.log || (softmax.axis != -1 && softmax.axis != rank - 1) ||
      second.transpose_a || !SameBatch(weights->type, v->type)) {
    return;
  }
  const auto scores = ParseScores(weights->producer()->operand(0), kMaxSteps);
  if (!scores) return;
  const MatMul& first = *scores->product->As<MatMul>();
  Value* q = scores->product->operand(0);
  Value* k = scores->product->operand(1);
  const Attention attention = {
      .scale = scores->scale * PeelScale(q) * PeelScale(k),
      .nan_guard = root.operand(0) != weights};
  if (!SameBatch(q->type, v->type) || !SameBatch(k->type, v->type)) return;

  Builder& b = rewriter.builder();
  if (first.transpose_a) q = SwapLastTwoAxes(b, q);
  if (!first.transpose_b) k = SwapLastTwoAxes(b, k);
  if (second.transpose_b) v = SwapLastTwoAxes(b, v);
  Values operands;
  for (Value* x : {q, k, v}) operands.push_back(WithFourAxes(x, rewriter));
  if (Value* mask = EmitMask(*scores, b); mask && !IsAllZero(mask)) {
    operands.push_back(MaskWithFourAxes(mask, *weights->type.shape, rewriter));
    if (operands.back() == nullptr) return;
  }
  Value* result = b.Emit(attention, operands);
  if (rank != 4)
    result = EmitReshape(rewriter, result, *root.result()->type.shape);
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
  Builder& b = rewriter.builder();
  rewriter.Replace(*attention, {root.operand(0), emit::Squeeze(b, k, {2}),
                                emit::Squeeze(b, v, {2}), root.operand(3)});
}

}  // namespace

absl::Status RecognizeAttention(Rewriter& rewriter) {
  // The transpose that gives the keys back their form merges at once.
  return rewriter.Apply({Recognize, MergeRearrangements, ShareKeys});
}

}  // namespace ge::ir::passes
