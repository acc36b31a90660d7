#include <vector>

#include "engine/compile/passes.h"
#include "ir/emit.h"
#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

namespace emit = ir::emit;
using ir::Builder;
using ir::Node;
using ir::Rewriter;
using ir::Value;
using Ints = std::vector<int64_t>;

void Prepend(Ints& list, int64_t value) {
  if (!list.empty()) list.insert(list.begin(), value);
}

ir::Window& WindowOf(ir::IntegerConv& op) { return op.conv.window; }
ir::ConvTranspose& WindowOf(ir::ConvTranspose& op) { return op; }
ir::Window& WindowOf(auto& op) { return op.window; }

// Op([N,C,W]) => Squeeze(Op([N,C,1,W]))
template <typename WindowOp>
void Lift(Node& root, Rewriter& rewriter) {
  if (!root.Is<WindowOp>()) return;
  const ir::ValueType& x = root.operand(0)->type;
  if (x.rank() != 3 || x.dtype == DT_DOUBLE) return;

  WindowOp op = *root.As<WindowOp>();
  auto& window = WindowOf(op);
  Prepend(window.strides, 1);
  Prepend(window.dilations, 1);
  if (Ints& pads = window.pads; !pads.empty()) pads = {0, pads[0], 0, pads[1]};
  if constexpr (requires { op.size; }) Prepend(op.size, 1);
  Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  for (Value*& operand : operands) {
    // A bias or a zero point of rank 0 or 1 needs no new axis.
    if (operand == nullptr || operand->type.rank() < 2) continue;
    operand = emit::Unsqueeze(b, operand, {operand->type.rank() - 1});
  }
  rewriter.Replace(emit::Squeeze(b, b.Emit(op, operands), {2}));
}

}  // namespace

ir::Pass LiftWindowsPass() {
  return {"LiftWindows", [](Rewriter& rewriter) {
            return rewriter.Apply({Lift<ir::Conv>, Lift<ir::ConvTranspose>,
                                   Lift<ir::IntegerConv>, Lift<ir::MaxPool>,
                                   Lift<ir::AveragePool>});
          }};
}

}  // namespace ge::engine
