#include <algorithm>
#include <array>
#include <string_view>

#include "engine/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/pooling.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

using ir::Node;
using ir::Value;

// Whether tuned kernels compute such a node in float32.
bool HasFloatKernels(const Node& node) {
  static constexpr auto kOthers = std::to_array<std::string_view>(
      {"Attention", "AveragePool", "LayerNorm", "MaxPool", "Recurrent",
       "Resize", "RmsNorm", "Softmax"});
  const ir::OpKind kind = node.op().traits().kind;
  return (kind == ir::OpKind::kElementwise && !node.Is<ir::Cast>()) ||
         kind == ir::OpKind::kReduction || kind == ir::OpKind::kContraction ||
         std::ranges::count(kOthers, node.op().name()) > 0;
}

// f(x) => Cast(f(Cast(x, float32)), the type of x). Each result is still
// rounded once, as the reference does it.
void Widen(Node& root, ir::Rewriter& rewriter) {
  const auto is_narrow = [&](const Value* value) {
    if (value == nullptr) return false;
    const DataType type = value->type.dtype;
    return type == DT_FLOAT16 || type == DT_BF16 ||
           (root.Is<ir::MaxPool>() && (type == DT_INT8 || type == DT_UINT8));
  };
  if (!HasFloatKernels(root) ||
      std::ranges::none_of(root.operands(), is_narrow)) {
    return;
  }
  ir::Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  for (Value*& operand : operands) {
    if (is_narrow(operand)) operand = ir::emit::Cast(b, operand, DT_FLOAT);
  }
  ir::Values results = b.EmitAll(root.shared_op(), operands);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = ir::emit::Cast(b, results[i], root.result(i)->type.dtype);
  }
  rewriter.Replace(results);
}

}  // namespace

ir::Pass WidenPass() {
  return {"Widen",
          [](ir::Rewriter& rewriter) { return rewriter.Apply({Widen}); }};
}

}  // namespace ge::engine
