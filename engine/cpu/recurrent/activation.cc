#include "engine/cpu/recurrent/activation.h"

#include <algorithm>
#include <map>
#include <optional>

#include "ir/emit.h"

namespace ge::cpu {
namespace {

// Emits the elementwise graph `wide` for a float32 `x`, and gives its result.
ir::Value* EmitInFloat32(const ir::Graph& wide, ir::Value* x, ir::Builder& b) {
  std::map<const ir::Value*, ir::Value*> narrow = {{wide.inputs()[0].value, x}};
  for (const ir::Node& node : wide.nodes()) {
    ir::Values operands = node.operands();
    for (ir::Value*& operand : operands) {
      const std::optional<double> number = ir::emit::ConstantScalar(operand);
      operand = number ? b.Scalar(DT_FLOAT, *number) : narrow[operand];
    }
    narrow[node.result()] = b.EmitAll(node.shared_op(), operands)[0];
  }
  return narrow[wide.outputs()[0].value];
}

}  // namespace

absl::StatusOr<RecurrentActivation> RecurrentActivation::Compile(
    const ir::GraphPtr& graph, std::string_view usual, Isa isa) {
  RecurrentActivation activation;
  if (graph == nullptr) {
    activation.instructions_.push_back({{FindVectorFunction(isa, usual)}});
    return activation;
  }
  GE_RETURN_IF_ERROR(
      Needs(graph->inputs().size() == 1 && graph->outputs().size() == 1,
            "activations with one input and one output"));
  ir::Graph narrow;
  ir::Builder b(narrow);
  ir::Value* x =
      narrow.AddInput("x", ir::ValueType::Tensor(DT_FLOAT, ir::Dims{kChunk}));
  const ir::Value* y = EmitInFloat32(*graph, x, b);
  GE_RETURN_IF_ERROR(b.status());

  std::map<const ir::Value*, Operand> operands = {{x, {}}, {nullptr, {}}};
  for (const ir::Value* constant : narrow.constants()) {
    operands[constant] = {Operand::Kind::kConstant,
                          activation.constants_.size()};
    activation.constants_.emplace_back().fill(
        static_cast<float>(*ir::emit::ConstantScalar(constant)));
  }
  const ir::Value* last = nullptr;
  for (const ir::Node& node : narrow.nodes()) {
    const std::optional<VectorOp> op = ToVectorOp(node, isa);
    GE_RETURN_IF_ERROR(Needs(op && node.operands().size() <= 3,
                             "activations that have a vector form"));
    last = node.result();
    operands[last] = {Operand::Kind::kResult, activation.instructions_.size()};
    Instruction& instruction = activation.instructions_.emplace_back();
    instruction.op = *op;
    std::ranges::transform(node.operands(), instruction.in.begin(),
                           [&](const ir::Value* in) { return operands[in]; });
  }
  GE_RETURN_IF_ERROR(
      Needs(last != nullptr && last == y && y->type.dtype == DT_FLOAT &&
                y->type.shape == x->type.shape &&
                activation.instructions_.size() <= kMaxInstructions,
            "short activations that end with their result"));
  return activation;
}

void RecurrentActivation::operator()(const float* in, int64_t count,
                                     float* out) const {
  const int64_t chunk =
      instructions_.size() == 1 && constants_.empty() ? count : kChunk;
  std::array<Chunk, kMaxInstructions> results;
  for (int64_t start = 0; start < count; start += chunk) {
    const auto locate = [&](const Operand& operand) -> const float* {
      if (operand.kind == Operand::Kind::kInput) return in + start;
      return operand.kind == Operand::Kind::kConstant
                 ? constants_[operand.index].data()
                 : results[operand.index].data();
    };
    for (size_t i = 0; i < instructions_.size(); ++i) {
      const auto& [op, operands] = instructions_[i];
      op.function(
          {locate(operands[0]), locate(operands[1]), locate(operands[2])},
          op.parameters, std::min(chunk, count - start),
          i + 1 == instructions_.size() ? out + start : results[i].data());
    }
  }
}

}  // namespace ge::cpu
