#include "ir/weights/keep_narrow.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "ir/ops/elementwise.h"
#include "ir/passes/bounds.h"
#include "ir/weights/derived_constant.h"
#include "ir/weights/matrix_use.h"

namespace ge::ir {
namespace {

// As float32, a smaller matrix stays in the second-level cache.
constexpr int64_t kMinHalfElements = 1 << 16;

bool IsSubByte(const Value* value) {
  return IsInteger(value->type.dtype) && BitWidth(value->type.dtype) < 8;
}

// Whether `x` is dequantised from bytes, and at most moved since.
bool IsDequantized(const Value* x) {
  for (const Node* node = x->producer(); node != nullptr;
       node = node->operand(0)->producer()) {
    if (node->Is<Dequantize>())
      return BitWidth(node->operand(0)->type.dtype) == 8;
    const OpKind kind = node->op().traits().kind;
    if (kind != OpKind::kView && kind != OpKind::kInjective) break;
  }
  return false;
}

// What a cast to float32 widened `value` from, or else `value`.
Value* BeforeWidening(Value* value) {
  Value* narrow = nullptr;
  return Matches(value, Is<Cast>({&narrow})) && IsHalf(narrow->type.dtype) &&
                 value->type.dtype == DT_FLOAT
             ? narrow
             : value;
}

class Narrowing {
 public:
  // Each takes the weights of the one before too.
  enum class Widest { kSubByte, kByte, kHalf };

  explicit Narrowing(Widest widest) : widest_(widest) {}

  // Products go first, because they decide about tables.
  absl::Status Run(Rewriter& rewriter) {
    for (const bool gathers : {false, true}) {
      GE_RETURN_IF_ERROR(ApplyInBodiesToo(
          rewriter,
          [&](Node& root, Rewriter& r) { Narrow(gathers, root, r); }));
    }
    return absl::OkStatus();
  }

 private:
  // The identities of the weights, scales and zero points; Dequantize's axis
  // and block; and whether the weights are transposed.
  using Key = std::tuple<std::array<const void*, 3>, int64_t, int64_t, bool>;

  // MatMul(x, widen(w)) => BlockQuantizedMatMul(x, w)
  // Gather(widen(w), indices) => BlockQuantizedGather(indices, w)
  void Narrow(bool gathers, Node& root, Rewriter& rewriter) {
    const std::optional<MatrixUse> use = MatrixUse::Of(root);
    if (!use || use->is_gather != gathers || use->rounded ||
        use->other->constant() || !use->other->type.shape) {
      return;
    }
    const StoredMatrix* matrix =
        use->source->constant() ? FindHalves(*use) : FindIntegers(*use);
    if (matrix) rewriter.Replace(use->Emit(rewriter.builder(), *matrix));
  }

  const StoredMatrix* FindHalves(const MatrixUse& use) {
    const ConstantPtr& weights = use.source->constant();
    const ValueType& type = use.source->type;
    if (widest_ != Widest::kHalf || !IsHalf(type.dtype) ||
        !IsPlainData(weights) ||
        type.ElementCount().value() < kMinHalfElements) {
      return nullptr;
    }
    const Key key = {{IdentityOf(weights)}, 0, 0, use.transposed};
    // A table that no product reads is narrow already, and faster as it is. So
    // is the matrix of a product in 16 bits.
    if (!use.is_gather && use.dtype == DT_FLOAT && !matrices_.contains(key)) {
      matrices_[key] = {
          .name = use.source->name,
          .format = {.depth = type.dim(use.transposed ? 0 : 1).value(),
                     .bits = 16},
          .weights = use.transposed ? DeriveTransposed(weights) : weights};
    }
    return Find(key);
  }

  const StoredMatrix* FindIntegers(const MatrixUse& use) {
    const Node* node = use.source->producer();
    const auto* op = node ? node->As<Dequantize>() : nullptr;
    if (op == nullptr) return nullptr;
    const Value* q = node->operand(0);
    const bool is_sub_byte = IsSubByte(q);
    // Two dequantised operands make a product of integers.
    if (!is_sub_byte && (widest_ == Widest::kSubByte ||
                         (op->block == 0 && IsDequantized(use.other)))) {
      return nullptr;
    }
    const Value* scale = BeforeWidening(node->operand(1));
    const Value* zero = node->operand(2);
    if (!q->constant() || !scale->constant() || (zero && !zero->constant())) {
      return nullptr;
    }
    const Key key = {{IdentityOf(q->constant()), IdentityOf(scale->constant()),
                      zero ? IdentityOf(zero->constant()) : nullptr},
                     op->axis,
                     op->block,
                     use.transposed};
    if ((is_sub_byte || !use.is_gather) && !matrices_.contains(key)) {
      auto made =
          StoredMatrix::OfDequantized(*op, *q, *scale, zero, use.transposed);
      if (!made) return nullptr;
      matrices_[key] = *std::move(made);
      if (zero) zeros_.push_back(zero->constant());
    }
    return Find(key);
  }

  const StoredMatrix* Find(const Key& key) const {
    const auto found = matrices_.find(key);
    return found != matrices_.end() ? &found->second : nullptr;
  }

  Widest widest_;
  std::map<Key, StoredMatrix> matrices_;
  // A matrix may not hold these, and their identities must stay theirs.
  std::vector<ConstantPtr> zeros_;
};

// Cast(relaxed Cast(BlockQuantizedGather), float32) => BlockQuantizedGather
void SkipRoundTrip(Node& root, Rewriter& rewriter) {
  Value* rows = nullptr;
  Node* inner = nullptr;
  if (rewriter.Match(root,
                     Is<Cast>({Is<Cast>({Is<BlockQuantizedGather>().As(&rows)},
                                        &inner)})) &&
      inner->As<Cast>()->relaxed && root.result()->type.dtype == DT_FLOAT) {
    rewriter.Replace(rows);
  }
}

}  // namespace

Pass KeepWeightsNarrowPass(bool halves) {
  const auto widest =
      halves ? Narrowing::Widest::kHalf : Narrowing::Widest::kByte;
  return {"KeepWeightsNarrow", [widest](Rewriter& rewriter) {
            GE_RETURN_IF_ERROR(Narrowing(widest).Run(rewriter));
            return rewriter.Apply({SkipRoundTrip});
          }};
}

absl::Status PackSubByteWeights(Graph& graph) {
  if (std::ranges::none_of(WeightsOf(graph), IsSubByte)) {
    return absl::OkStatus();
  }
  Rewriter rewriter(graph);
  return Narrowing(Narrowing::Widest::kSubByte).Run(rewriter);
}

}  // namespace ge::ir
