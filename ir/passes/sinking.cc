#include "ir/passes/sinking.h"

#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {

bool IsWorthSinking(const Node& mover,
                    absl::FunctionRef<bool(const Node&)> cancels) {
  constexpr int kMaxRun = 8;
  const Node* consumer = mover.result()->sole_consumer();
  if (consumer == nullptr) return false;
  const Value* source = mover.operand(0);
  if (source->sole_consumer() &&
      (IsKind(source->producer(), OpKind::kElementwise) ||
       IsKind(source->producer(), OpKind::kContraction))) {
    return true;
  }
  for (int i = 0; i < kMaxRun && IsKind(consumer, OpKind::kElementwise); ++i) {
    consumer = consumer->result()->sole_consumer();
  }
  return consumer != nullptr && cancels(*consumer);
}

}  // namespace ge::ir::passes
