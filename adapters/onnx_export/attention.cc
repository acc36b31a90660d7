// Attention and its relatives.

#include "ir/ops/attention.h"

#include <algorithm>

#include "adapters/node_context.h"
#include "adapters/onnx_export/rules.h"
#include "ir/emit_heads.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/recurrent.h"
#include "ir/ops/rotary.h"

namespace ge::onnx_export {
namespace {

using Operand = ir::Attention::Operand;

// Of the keys and values, where the heads lie side by side.
ir::Dim CountGroups(Context& n) {
  return DivideDown(n.operand(1)->type.dim(2) * n.op<ir::Attention>().heads,
                    n.operand(0)->type.dim(2));
}

// Attention that the model spelled out is spelled out again, in operators that
// every runtime has.
bool SuitsOperator(Context& n) {
  const auto& op = n.op<ir::Attention>();
  return !op.literal && !n.operand(Operand::kKeep) &&
         !n.operand(Operand::kSinks) && op.scale > 0 && op.softcap >= 0 &&
         n.dtype() != DT_DOUBLE &&
         (op.heads == 0 || CountGroups(n).is_constant());
}

// Whether ONNX's flag says all that is hidden by place. With it, the first
// query stands at the first key.
bool NeedsNoMask(Context& n) {
  const auto& op = n.op<ir::Attention>();
  if (op.window > 0 || n.operand(Operand::kLengths)) return false;
  if (!op.causal) return true;
  const Value* offsets = n.operand(Operand::kOffsets);
  return offsets ? emit::ConstantInts(offsets) == std::vector<int64_t>{0}
                 : n.operand(0)->type.dim(-2) == n.operand(1)->type.dim(-2);
}

// The decomposition of such a node is a plain one with a mask.
Value* WithPlacesInMask(Context& n) {
  ir::Attention op = n.op<ir::Attention>();
  const double softcap = std::exchange(op.softcap, 0);
  Value* y = op.Decompose(n, n.node().operands());
  if (!n.ok()) return y;
  op = *y->producer()->As<ir::Attention>();
  op.softcap = softcap;
  return n.Emit(op, y->producer()->operands());
}

// ONNX broadcasts a mask only over the samples and the heads.
Value* CoveringMask(Context& n) {
  Value* mask = n.operand(Operand::kMask);
  Value* q = n.operand(0);
  Value* k = n.operand(1);
  if (!mask ||
      (mask->type.dim(-2) == q->type.dim(-2) &&
       mask->type.dim(-1) == k->type.dim(-2) && mask->type.rank() != 3)) {
    return mask;
  }
  return emit::Expand(n, mask,
                      {1, 1, emit::Extent(n, q, -2), emit::Extent(n, k, -2)});
}

Value* LowerAttention(Context& n) {
  if (!SuitsOperator(n)) return Decomposed(n);
  if (!NeedsNoMask(n)) return WithPlacesInMask(n);
  const auto& op = n.op<ir::Attention>();
  OperatorBuilder attention = n.Onnx(
      "Attention", {n.operand(0), n.operand(1), n.operand(2), CoveringMask(n)});
  if (op.heads > 0) {
    attention.Int("q_num_heads", op.heads)
        .Int("kv_num_heads", CountGroups(n).value());
  }
  if (op.causal) attention.Int("is_causal", 1);
  if (op.softcap != 0) attention.Float("softcap", op.softcap);
  return attention.Since(23).Float("scale", op.scale).Emit();
}

// ONNX's operator takes angles of [B, L, P], which all heads share.
Value* LowerRotary(Context& n) {
  Value* x = n.operand(0);
  const ir::ValueType& angles = n.operand(1)->type;
  const int64_t head_axis = angles.dim(1) == 1 ? 1 : 2;
  const int64_t heads = x->type.dim(head_axis).value();
  const int64_t pairs = angles.dim(3).value();
  if (angles.dim(head_axis) != 1 || heads < 1 || pairs < 1 ||
      n.dtype() == DT_DOUBLE) {
    return Decomposed(n);
  }
  const auto by_token = [&](Value* table) {
    table = emit::Squeeze(n, table, {head_axis});
    const bool covers = table->type.dim(0) == x->type.dim(0) &&
                        table->type.dim(1) == x->type.dim(3 - head_axis);
    return covers ? table
                  : emit::Expand(n, table,
                                 {emit::Extent(n, x, 0),
                                  emit::Extent(n, x, 3 - head_axis), pairs});
  };
  Value* rows = head_axis == 1 ? x : emit::JoinHeads(n, x);
  Value* y = n.Onnx("RotaryEmbedding",
                    {rows, by_token(n.operand(1)), by_token(n.operand(2))})
                 .Since(23)
                 .Int("interleaved", n.op<ir::Rotary>().interleaved)
                 .Int("num_heads", heads)
                 .Int("rotary_embedding_dim", 2 * pairs)
                 .Emit(rows->type);
  return head_axis == 1 ? y : emit::ExposeHeads(n, y, heads);
}

bool HasLogarithm(Value* x) {
  while (x->producer() &&
         x->producer()->op().traits().kind == ir::OpKind::kView) {
    x = x->producer()->operand(0);
  }
  if (const ir::Node* node = x->producer()) {
    return node->Is<ir::Exp>() || node->Is<ir::Sigmoid>();
  }
  const auto known = KnownFloats(x);
  return known && std::ranges::none_of(*known, [](double a) { return a < 0; });
}

// ONNX takes the logarithm of the decay, for each head or each element of `k`.
Value* LogOfDecay(Context& n, Value* decay, Value* k) {
  if (decay == nullptr) return nullptr;
  if (!HasLogarithm(decay)) {
    return n.Refuse(
        "ONNX takes the logarithm of the decay, so it must come "
        "from Exp or Sigmoid, or be a constant that is not negative");
  }
  const ir::Node* power = decay->producer();
  Value* log = power && power->Is<ir::Exp>() ? power->operand(0)
                                             : n.Emit(ir::Log{}, {decay});
  return emit::JoinHeads(n,
                         emit::Expand(n, log, {emit::Extents(n, k, 0, 3), 1}));
}

Values LowerLinearAttention(Context& n) {
  Value* q = n.operand(0);
  Value* k = n.operand(1);
  const int64_t heads = q->type.dim(2).value();
  const int64_t groups = k->type.dim(2).value();
  if (heads < 1 || groups < 1) {
    return {n.Refuse("the numbers of heads must be fixed")};
  }
  Value* decay = LogOfDecay(n, n.operand(4), k);
  Value* rate = n.operand(5);
  if (rate) rate = emit::Expand(n, rate, {emit::Extents(n, k, 0, 3)});
  const ir::ValueType& y = n.result_type();
  const ir::Dims joined = {y.dim(0), y.dim(1), y.dim(2) * y.dim(3)};
  const Values results =
      n.Onnx("LinearAttention",
             {emit::JoinHeads(n, q), emit::JoinHeads(n, k),
              emit::JoinHeads(n, n.operand(2)), n.operand(3), decay, rate})
          .Since(27)
          .String("update_rule", decay ? (rate ? "gated_delta" : "gated")
                                       : (rate ? "delta" : "linear"))
          .Int("q_num_heads", heads)
          .Int("kv_num_heads", groups)
          .Float("scale", 1)
          .EmitAll(
              {ir::ValueType::Tensor(y.dtype, joined), n.operand(3)->type});
  return {emit::ExposeHeads(n, results[0], heads), results[1]};
}

}  // namespace

void AddAttentionRules(Rules& rules) {
  rules.Add({"Attention"}, LowerAttention, kFloats);
  rules.Add({"LinearAttention"}, LowerLinearAttention,
            kFloats & ~SetOf({DT_DOUBLE}));
  rules.Add({"Rotary"}, LowerRotary, kFloats);
}

}  // namespace ge::onnx_export
