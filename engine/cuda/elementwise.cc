// Fusion groups, and lone elementwise ops, strided reads and reductions.

#include "ir/ops/elementwise.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_replace.h"
#include "engine/cuda/kernels.h"
#include "engine/cuda/sweep.h"
#include "engine/kernel/strided_view.h"
#include "ir/evaluate.h"
#include "ir/ops/activations.h"
#include "ir/ops/structural.h"

namespace ge::cuda {
namespace {

// $0, $1 and $2 stand for the operands.
constexpr std::pair<std::string_view, std::string_view> kFormulas[] = {
    {"Abs", "Abs($0)"},
    {"Acos", "acos($0)"},
    {"Acosh", "acosh($0)"},
    {"Add", "Wrap($0) + Wrap($1)"},
    {"And", "$0 & $1"},
    {"Asin", "asin($0)"},
    {"Asinh", "asinh($0)"},
    {"Atan", "atan($0)"},
    {"Atanh", "atanh($0)"},
    {"Cast", "To<T>($0)"},
    {"Ceil", "ceil($0)"},
    {"Cos", "cos($0)"},
    {"Cosh", "cosh($0)"},
    {"Div", "Div($0, $1)"},
    {"Equal", "$0 == $1"},
    {"Erf", "erf($0)"},
    {"Exp", "exp($0)"},
    {"Floor", "floor($0)"},
    {"HardSwish", "$0 * Clip($0 * T(1.0 / 6) + T(0.5), 0, 1)"},
    {"IsNaN", "$0 != $0"},
    {"Less", "$0 < $1"},
    {"LessOrEqual", "$0 <= $1"},
    {"Log", "log($0)"},
    {"Max", "Max($0, $1)"},
    {"Min", "Min($0, $1)"},
    {"Mul", "Wrap($0) * Wrap($1)"},
    {"Neg", "-Wrap($0)"},
    {"Not", "$0 ^ T(-1)"},
    {"Or", "$0 | $1"},
    {"Pow", "Pow($0, $1)"},
    {"Relu", "Max($0, T(0))"},
    {"Round", "rint($0)"},
    {"Sigmoid", "Sigmoid($0)"},
    {"Sign", "$0 > 0 ? T(1) : $0 < 0 ? T(-1) : $0"},
    {"Silu", "$0 * Sigmoid($0)"},
    {"Sin", "sin($0)"},
    {"Sinh", "sinh($0)"},
    {"Softplus", "Max($0, T(0)) + log1p(exp(-Abs($0)))"},
    {"Sqrt", "sqrt($0)"},
    {"Sub", "Wrap($0) - Wrap($1)"},
    {"Tan", "tan($0)"},
    {"Tanh", "tanh($0)"},
    {"Where", "$0 ? $1 : $2"},
    {"Xor", "$0 ^ $1"},
};

std::string Real(double value) { return StrCat("T(", Literal(value), ")"); }

std::string Formula(const ir::Op& op) {
  if (const auto* mod = op.As<ir::Mod>()) {
    return mod->truncate ? "Mod($0, $1, true)" : "Mod($0, $1, false)";
  }
  if (const auto* shift = op.As<ir::Shift>()) {
    return shift->left ? "Shift($0, $1, true)" : "Shift($0, $1, false)";
  }
  if (const auto* leaky = op.As<ir::LeakyRelu>()) {
    return StrCat("$0 < 0 ? ", Real(leaky->slope), " * $0 : $0");
  }
  if (const auto* clip = op.As<ir::Clip>()) {
    return StrCat("Clip($0, ", Literal(clip->min), ", ", Literal(clip->max),
                  ")");
  }
  if (const auto* hard = op.As<ir::HardSigmoid>()) {
    return StrCat("Clip(", Real(hard->slope), " * $0 + ", Real(hard->offset),
                  ", 0, 1)");
  }
  if (const auto* gelu = op.As<ir::Gelu>()) {
    if (!gelu->approximate) {
      return StrCat("T(0.5) * $0 * erfc($0 * ", Real(-std::sqrt(0.5)), ")");
    }
    return StrCat("$0 * Sigmoid(", Real(2 * ir::Gelu::kTanhScale), " * ($0 + ",
                  Real(ir::Gelu::kTanhCubic), " * $0 * $0 * $0))");
  }
  for (const auto& [name, formula] : kFormulas) {
    if (name == op.name()) return std::string(formula);
  }
  return "";
}

// Turns nodes into the code of a sweep, and what they read into its inputs.
class GroupWriter {
 public:
  explicit GroupWriter(BoundNode& step) : step_(step) {}

  void Bind(const ir::Value* value, size_t operand) {
    if (value == nullptr) return;
    values_[value] = {.type = step_.types[operand],
                      .array = step_.operands[operand]};
  }

  absl::Status Add(const ir::Node& node) {
    std::vector<const ir::ValueType*> types;
    for (const ir::Value* operand : node.operands()) {
      types.push_back(operand ? &Find(*operand).type : nullptr);
    }
    const ir::Operands operands(types);
    GE_ASSIGN_OR_RETURN(const ir::Types results, InferOp(node.op(), operands));
    Known& result = values_[node.result()] = {.type = results[0]};
    sweep_.reduction = AsReduction(node.op());
    sweep_.dims = *(sweep_.reduction ? operands[0] : result.type).StaticShape();

    if (sweep_.reduction) {
      if (operands.has(1)) {
        sweep_.reduction->axes = *operands[1].StaticElements();
      }
      result.variable = Read(*node.operand(0));
    } else if (engine::HasStridedView(node.op())) {
      const engine::StridedView view =
          engine::ViewOf(node.op(), operands, result.type);
      result.variable =
          AddInput({Find(*node.operand(0)).array, view.strides, view.offset});
    } else {
      result.variable = Compute(node);
    }
    return absl::OkStatus();
  }

  void Finish(const ir::Values& results) {
    for (size_t j = 0; j < results.size(); ++j) {
      sweep_.code +=
          StrCat("  const auto y", j, " = ", Read(*results[j]), ";\n");
      sweep_.outputs.push_back(
          sweep_.reduction ? Access{step_.results[j]}
                           : Broadcast(step_.results[j], sweep_.dims.size()));
    }
    WriteSweep(std::move(sweep_), step_);
  }

 private:
  struct Known {
    ir::ValueType type;
    Array array;           // Set if the value is in memory.
    std::string variable;  // Set once the value is in a register.
  };

  Known& Find(const ir::Value& value) {
    if (!values_.contains(&value)) {
      values_[&value] = {.type = value.type, .array = step_.weight(value)};
    }
    return values_[&value];
  }

  std::string AddInput(Access access) {
    sweep_.inputs.push_back(std::move(access));
    return StrCat("x", sweep_.inputs.size() - 1);
  }

  std::string Read(const ir::Value& value) {
    Known& known = Find(value);
    if (known.variable.empty()) {
      known.variable = AddInput(Broadcast(known.array, sweep_.dims.size()));
    }
    return known.variable;
  }

  // Emits the code for `node`, and returns its variable. It computes what the
  // op would alone. Only a Cast rounds to a 16-bit float.
  std::string Compute(const ir::Node& node) {
    std::vector<std::string> operands;
    for (const ir::Value* operand : node.operands()) {
      operands.push_back(Read(*operand));
    }
    const DataType dtype = node.result()->type.dtype;
    const auto* cast = node.As<ir::Cast>();
    const bool rounds = cast != nullptr && !cast->relaxed;
    std::string name = StrCat("v", variables_++);
    sweep_.code += StrCat("  ", ComputedType(dtype), " ", name,
                          "; { using T = ", ComputedType(dtype), "; ", name,
                          " = Widen(To<", rounds ? StoredType(dtype) : "T",
                          ">(", Expression(node.op(), operands), ")); }\n");
    return name;
  }

  BoundNode& step_;
  Sweep sweep_;
  std::map<const ir::Value*, Known> values_;
  int variables_ = 0;
};

}  // namespace

std::string Expression(const ir::Op& op,
                       std::span<const std::string> operands) {
  std::string code = Formula(op);
  for (size_t i = 0; i < operands.size(); ++i) {
    absl::StrReplaceAll({{StrCat("$", i), operands[i]}}, &code);
  }
  return code.empty() ? code : StrCat("T(", code, ")");
}

bool SweepTakes(const ir::Op& op) {
  return engine::HasStridedView(op) || AsReduction(op) || !Formula(op).empty();
}

absl::Status WriteGroup(BoundNode& step) {
  GroupWriter writer(step);
  const auto* fused = step.node.As<ir::Fused>();
  for (size_t i = 0; i < step.operands.size(); ++i) {
    writer.Bind(fused ? fused->body->inputs()[i].value : step.node.operand(i),
                i);
  }
  ir::Values results;
  if (fused == nullptr) {
    GE_RETURN_IF_ERROR(writer.Add(step.node));
    results = step.node.results();
  } else {
    for (const ir::Node& node : fused->body->nodes()) {
      GE_RETURN_IF_ERROR(writer.Add(node));
    }
    for (const ir::Output& output : fused->body->outputs()) {
      results.push_back(output.value);
    }
  }
  writer.Finish(results);
  return absl::OkStatus();
}

}  // namespace ge::cuda
