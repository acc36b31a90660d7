#include "engine/kernel/cost.h"

#include <optional>
#include <utility>
#include <vector>

#include "engine/kernel/kernel.h"
#include "ir/evaluate.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

using ir::Graph;
using ir::Node;
using ir::Operands;
using ir::Types;
using ir::Value;
using ir::ValueType;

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
    flops += part.op().Flops(in, out[0]);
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
