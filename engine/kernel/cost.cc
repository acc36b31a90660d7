#include "engine/kernel/cost.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "engine/kernel/kernel.h"
#include "ir/evaluate.h"
#include "ir/ops/attention.h"
#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/movement.h"
#include "ir/ops/quantization.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

using ir::Graph;
using ir::Node;
using ir::Operands;
using ir::Types;
using ir::Value;
using ir::ValueType;

double AsCount(const ir::Dim& dim) {
  return static_cast<double>(std::max<int64_t>(dim.value(), 0));
}

// The terms of each result of a convolution, or that each input adds to those
// of a transposed one.
double TermsPerElement(const ValueType& filter) {
  return AsCount(DivideDown(filter.ElementCount(), filter.dim(0)));
}

double AttentionFlops(const ir::Attention& op, const Operands& in,
                      const ValueType& result) {
  const double keys = AsCount(in[1].dim(op.heads == 0 ? 2 : 1));
  return 2 * keys * AsCount(in[0].ElementCount() + result.ElementCount());
}

double CountFlops(const Node& node, const Operands& in, const Types& results) {
  const double elements = AsCount(results[0].ElementCount());
  if (const auto* product = node.As<ir::MatMul>()) {
    const bool transposed = product->transpose_a && in[0].rank() > 1;
    return 2 * elements * AsCount(in[0].dim(transposed ? -2 : -1));
  }
  if (node.Is<ir::IntegerMatMul>())
    return 2 * elements * AsCount(in[0].dim(-1));
  if (node.Is<ir::Conv>() || node.Is<ir::IntegerConv>()) {
    return 2 * elements * TermsPerElement(in[1]);
  }
  if (node.Is<ir::ConvTranspose>()) {
    return 2 * AsCount(in[0].ElementCount()) * TermsPerElement(in[1]);
  }
  if (const auto* attention = node.As<ir::Attention>()) {
    return AttentionFlops(*attention, in, results[0]);
  }
  const ir::OpKind kind = node.op().traits().kind;
  if (kind == ir::OpKind::kView || kind == ir::OpKind::kInjective ||
      kind == ir::OpKind::kShapeQuery || node.Is<ir::TransData>()) {
    return 0;
  }
  return std::max(elements, in.has(0) ? AsCount(in[0].ElementCount()) : 0);
}

std::optional<int64_t> IfKnown(const ir::Dim& bytes) {
  return bytes.is_constant() ? std::optional(bytes.value()) : std::nullopt;
}

}  // namespace

ir::Dim BytesOf(const ValueType& type) {
  if (!type.is_tensor()) return {};
  return ElementSize(type.dtype) *
         (type.storage ? Product(type.storage->shape) : type.ElementCount());
}

std::vector<const ValueType*> AddressesOf(const Types& types) {
  std::vector<const ValueType*> addresses;
  for (const ValueType& type : types) addresses.push_back(&type);
  return addresses;
}

absl::Status WalkWithTypes(
    const Graph& graph, const Operands& inputs,
    absl::FunctionRef<void(const Node&, const Operands&, const Types&)> visit) {
  std::vector<std::optional<ValueType>> known(graph.id_limit());
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (inputs.has(i)) known[graph.inputs()[i].value->id()] = inputs[i];
  }
  for (const Node& node : graph.nodes()) {
    std::vector<const ValueType*> types = TypesOf(node.operands());
    for (size_t i = 0; i < types.size(); ++i) {
      const Value* operand = node.operand(i);
      if (operand && known[operand->id()]) types[i] = &*known[operand->id()];
    }
    const Operands operands(types);
    absl::StatusOr<Types> results = InferExact(node, operands);
    // Shapes that depend on data cannot be exact.
    if (!results.ok()) results = InferOp(node.op(), operands);
    if (!results.ok()) return WithContext(results.status(), Describe(node));
    visit(node, operands, *results);
    for (const Value* result : node.results()) {
      known[result->id()] = std::move((*results)[result->result_index()]);
    }
  }
  return absl::OkStatus();
}

StepCost CostOf(const Node& node, const Operands& operands,
                const Types& results) {
  if (node.op().traits().kind == ir::OpKind::kShapeQuery) return {0, 0};
  ir::Dim read = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands.has(i)) read = read + BytesOf(operands[i]);
  }
  ir::Dim written = 0;
  for (const ValueType& result : results) written = written + BytesOf(result);
  // A lookup or a slice reads only what it copies.
  if (node.op().traits().kind == ir::OpKind::kInjective)
    read = Smaller(read, written);

  double flops = 0;
  const auto count = [&](const Node& part, const Operands& in,
                         const Types& out) {
    flops += CountFlops(part, in, out);
  };
  if (const auto* fused = node.As<ir::Fused>()) {
    for (const Value* weight : fused->body->constants()) {
      read = read + BytesOf(weight->type);
    }
    if (!WalkWithTypes(*fused->body, operands, count).ok()) flops = 0;
  } else {
    count(node, operands, results);
  }
  return {IfKnown(read), IfKnown(written), flops};
}

}  // namespace ge::engine
