#include "adapters/subgraph.h"

namespace ge {

ir::Value* BodyBuilder::Capture(ir::Value* outer) {
  ir::Value*& stand_in = stand_ins_[outer];
  if (stand_in != nullptr) return stand_in;
  if (outer->constant()) {
    stand_in = graph().AddConstant(outer->constant(), outer->name);
  } else {
    stand_in = graph().AddInput(outer->name, outer->type);
    captures_.push_back(outer);
  }
  return stand_in;
}

}  // namespace ge
