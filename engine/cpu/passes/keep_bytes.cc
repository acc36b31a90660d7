#include "engine/cpu/passes/keep_bytes.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/passes/passes.h"
#include "engine/cpu/quantized/kernels.h"
#include "ir/emit.h"
#include "ir/ops/movement.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/ops/resize.h"
#include "ir/passes/fusion_group.h"
#include "ir/passes/rearrangement.h"

namespace ge::cpu {
namespace {

namespace emit = ir::emit;
using ir::Builder;
using ir::Node;
using ir::Rewriter;
using ir::Value;

// Whether each element of the node's results is one of its first operand, and
// the same one if those all go through an increasing function.
bool OnlySelects(const Node* node) {
  if (node == nullptr) return false;
  if (const auto* resize = node->As<ir::Resize>()) {
    return resize->mode == ir::Interpolation::kNearest && !resize->antialias &&
           resize->coordinates != ir::Resize::Coordinates::kRegion;
  }
  return ir::passes::IsRearranging(node) || node->Is<ir::Slice>() ||
         node->Is<ir::Split>() || node->Is<ir::Gather>() ||
         node->Is<ir::MaxPool>();
}

// The value from which a few such nodes select `value`, or else `value`.
class Selection {
 public:
  explicit Selection(Value* value) : source_(value) {
    constexpr size_t kMaxLength = 8;
    while (steps_.size() < kMaxLength && OnlySelects(source_->producer())) {
      steps_.insert(steps_.begin(), source_);
      source_ = source_->producer()->operand(0);
    }
  }

  Value* source() const { return source_; }

  // Whether a pool may meet a window of only padding. It then gives the least
  // value of its type, which means something else in bytes.
  bool MaySelectNothing() const {
    return std::ranges::any_of(steps_, [](const Value* step) {
      const auto* pool = step->producer()->As<ir::MaxPool>();
      if (pool == nullptr) return false;
      const ir::Window& window = pool->window;
      const bool pads = window.padding != ir::Window::Padding::kExplicit ||
                        std::ranges::any_of(window.pads, std::identity());
      const int64_t least = std::ranges::min(pool->size);
      return pads && (std::ranges::any_of(window.dilations,
                                          [](int64_t n) { return n > 1; }) ||
                      std::ranges::any_of(
                          window.pads, [&](int64_t n) { return n >= least; }));
    });
  }

  // Selects the same elements from `x`.
  Value* Repeat(Builder& b, Value* x) const {
    for (const Value* step : steps_) {
      ir::Values operands = step->producer()->operands();
      operands[0] = x;
      const ir::Values results =
          b.EmitAll(step->producer()->shared_op(), operands);
      x = results[std::min(step->result_index(), results.size() - 1)];
    }
    return x;
  }

 private:
  Value* source_;
  std::vector<const Value*> steps_;
};

// The Quantize with one scale and zero point that computes `value`, or null.
const Node* QuantizerOf(const Value* value) {
  const Node* node = value->producer();
  return node && node->Is<ir::Quantize>() && IsPerTensorQuantization(*node)
             ? node
             : nullptr;
}

// Converts an int8 zero point to uint8 by adding 128. A null one counts as 0.
Value* UnsignedZero(Builder& b, Value* zero) {
  if (zero == nullptr) return b.Scalar(DT_UINT8, 128);
  if (const auto number = emit::ConstantScalar(zero)) {
    return b.Scalar(DT_UINT8, *number + 128);
  }
  return emit::Cast(b, emit::Add(b, emit::Cast(b, zero, DT_FLOAT), 128),
                    DT_UINT8);
}

// Converts an int8 tensor to uint8 by adding 128.
Value* Unsigned(Builder& b, Value* x) {
  const Selection selection(x);
  if (const Node* from = QuantizerOf(selection.source())) {
    return selection.Repeat(
        b, b.Emit(ir::Quantize{}, {from->operand(0), from->operand(1),
                                   UnsignedZero(b, from->operand(2))}));
  }
  Value* one = b.Scalar(DT_FLOAT, 1);
  return b.Emit(ir::Quantize{},
                {emit::Cast(b, x, DT_FLOAT), one, UnsignedZero(b, nullptr)});
}

// Gives each mean of bytes a Dequantize of its own, and makes them one step.
absl::Status FuseByteMeans(Rewriter& rewriter, const ir::FusionRules& rules) {
  std::vector<Node*> means;
  for (const Node& node : rewriter.graph().nodes()) {
    if (IsMeanOfBytes(node) && rules.fusible(node) &&
        rules.fusible(*node.operand(0)->producer())) {
      means.push_back(node.result()->producer());
    }
  }
  for (Node* mean : means) {
    Node* dequantize = mean->operand(0)->producer();
    if (dequantize->result()->sole_consumer() != mean) {
      ir::Graph& graph = rewriter.Edit();
      dequantize =
          graph.AddNode(dequantize->shared_op(), dequantize->operands(),
                        {dequantize->result()->type}, mean);
      graph.SetOperand(*mean, 0, dequantize->result());
    }
    ir::passes::Fuse({dequantize, mean}, *mean, rewriter);
  }
  if (rewriter.changed()) rewriter.Edit().RemoveUnusedConstants();
  return absl::OkStatus();
}

}  // namespace

bool IsWeight(const Value* value) {
  const Node* producer = value->producer();
  if (producer == nullptr) return value->constant() != nullptr;
  return producer->Is<ir::Quantize>() &&
         std::ranges::all_of(producer->operands(), [](const Value* operand) {
           return operand == nullptr || operand->constant();
         });
}

bool IsIntegerProduct(const Node* node) {
  return node && (node->Is<ir::IntegerConv>() || node->Is<ir::IntegerMatMul>());
}

void UnsignPair(Node& root, Rewriter& rewriter) {
  if (!root.Is<ir::Dequantize>() || !IsPerTensorQuantization(root)) return;
  Value* q = root.operand(0);
  const Value* source = Selection(q).source();
  if (q->type.dtype != DT_INT8 || IsWeight(source) || !QuantizerOf(source)) {
    return;
  }
  Builder& b = rewriter.builder();
  rewriter.Replace(ir::Dequantize{}, {Unsigned(b, q), root.operand(1),
                                      UnsignedZero(b, root.operand(2))});
}

void UnsignInput(Node& root, Rewriter& rewriter) {
  if (!IsIntegerProduct(&root) || root.operand(0)->type.dtype != DT_INT8)
    return;
  Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  operands.resize(4);
  operands[0] = Unsigned(b, operands[0]);
  operands[2] = UnsignedZero(b, operands[2]);
  rewriter.Replace(b.EmitAll(root.shared_op(), operands));
}

void MoveBytes(Node& root, Rewriter& rewriter) {
  if (!GridOfQuantize(&root)) return;
  Builder& b = rewriter.builder();
  Value* x = root.operand(0);
  const auto quantize = [&](Value* value) {
    ir::Values operands = root.operands();
    operands[0] = value;
    return b.EmitAll(root.shared_op(), operands)[0];
  };
  if (const Node* concat = x->producer(); concat && concat->Is<ir::Concat>()) {
    if (x->sole_consumer() != &root) return;
    ir::Values parts = concat->operands();
    std::ranges::transform(parts, parts.begin(), quantize);
    return rewriter.Replace(b.EmitAll(concat->shared_op(), parts));
  }
  if (const Node* pad = x->producer(); pad && pad->Is<ir::Pad>()) {
    if (!GridOfDequantize(pad->operand(0)->producer())) return;
    Value* fill = pad->operand(2) ? pad->operand(2) : b.Scalar(DT_FLOAT, 0);
    return rewriter.Replace(
        *pad->As<ir::Pad>(),
        {quantize(pad->operand(0)), pad->operand(1), quantize(fill)});
  }
  const Selection selection(x);
  const Node* from = selection.source()->producer();
  if (selection.source() == x || !GridOfDequantize(from) ||
      selection.MaySelectNothing())
    return;
  rewriter.Replace(
      quantize(b.Emit(ir::Dequantize{}, {selection.Repeat(b, from->operand(0)),
                                         from->operand(1), from->operand(2)})));
}

void CancelRoundTrip(Node& root, Rewriter& rewriter) {
  const std::optional<ByteGrid> grid = GridOfQuantize(&root);
  const Node* from = grid ? root.operand(0)->producer() : nullptr;
  if (grid && grid == GridOfDequantize(from))
    rewriter.Replace(from->operand(0));
}

ir::Pass FuseByteMeansPass(const ir::FusionRules& rules) {
  return {"FuseByteMeans", [rules](Rewriter& rewriter) {
            return FuseByteMeans(rewriter, rules);
          }};
}

}  // namespace ge::cpu
