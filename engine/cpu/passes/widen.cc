#include "engine/cpu/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/pooling.h"
#include "ir/passes/rewriter.h"

namespace ge::cpu {
namespace {

// MaxPool(bytes) => Cast(MaxPool(Cast(bytes, float32)), their type)
void Widen(ir::Node& root, ir::Rewriter& rewriter) {
  const auto* pool = root.As<ir::MaxPool>();
  if (pool == nullptr || IsImage(root.operand(0)->type)) return;
  const DataType dtype = root.result()->type.dtype;
  if (dtype != DT_INT8 && dtype != DT_UINT8) return;
  ir::Builder& b = rewriter.builder();
  ir::Value* wide = ir::emit::Cast(b, root.operand(0), DT_FLOAT);
  rewriter.Replace(ir::emit::Cast(b, b.Emit(*pool, {wide}), dtype));
}

}  // namespace

ir::Pass WidenPass() {
  return {"Widen",
          [](ir::Rewriter& rewriter) { return rewriter.Apply({Widen}); }};
}

}  // namespace ge::cpu
