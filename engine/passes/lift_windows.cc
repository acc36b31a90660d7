#include <vector>

#include "engine/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/contractions.h"
#include "ir/ops/pooling.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

constexpr int64_t kNewAxis = 2;

void Prepend(std::vector<int64_t>& list, int64_t value) {
  if (!list.empty()) list.insert(list.begin(), value);
}

// Op([N,C,W]) => Squeeze(Op([N,C,1,W]))
template <typename WindowOp>
void Lift(ir::Node& root, ir::Rewriter& rewriter) {
  if (!root.Is<WindowOp>()) return;
  const ir::ValueType& x = root.operand(0)->type;
  if (x.rank() != 3 || x.dtype != DT_FLOAT) return;

  WindowOp op = *root.As<WindowOp>();
  Prepend(op.window.strides, 1);
  Prepend(op.window.dilations, 1);
  if (std::vector<int64_t>& pads = op.window.pads; !pads.empty()) {
    pads = {0, pads[0], 0, pads[1]};
  }
  ir::Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  operands[0] = ir::emit::Unsqueeze(b, operands[0], {kNewAxis});
  if constexpr (requires { op.size; }) {
    Prepend(op.size, 1);
  } else {
    operands[1] = ir::emit::Unsqueeze(b, operands[1], {kNewAxis});
  }
  rewriter.Replace(ir::emit::Squeeze(b, b.Emit(op, operands), {kNewAxis}));
}

}  // namespace

ir::Pass LiftWindowsPass() {
  return {"LiftWindows", [](ir::Rewriter& rewriter) {
            return rewriter.Apply(
                {Lift<ir::Conv>, Lift<ir::MaxPool>, Lift<ir::AveragePool>});
          }};
}

}  // namespace ge::engine
