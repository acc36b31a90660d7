#include "engine/runtime/shape_binding.h"

#include <cstring>
#include <vector>

#include "engine/kernel/kernel.h"
#include "engine/kernel/weight_cache.h"
#include "ir/evaluate.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

using ir::ValueType;

// Makes the tensor whose elements an exact type lists.
absl::StatusOr<GeTensor> FromElements(const ValueType& type) {
  const auto elements = type.StaticElements();
  if (!elements) return InvalidArgument("the extents cannot be computed");
  GE_ASSIGN_OR_RETURN(GeTensor tensor,
                      AllocateTensor(type.dtype, StoredDims(type)));
  const int64_t size = ElementSize(type.dtype);
  for (int64_t i = 0; i < std::ssize(*elements); ++i) {
    std::memcpy(tensor.MutableData().data() + i * size, &(*elements)[i], size);
  }
  return tensor;
}

}  // namespace

ShapeBinding::ShapeBinding(const Stage& stage)
    : stage_(&stage),
      types_(stage.values.size()),
      contents_(stage.values.size()) {}

void ShapeBinding::SetInput(Slot slot, ir::Datum contents) {
  types_[slot] = ExactType(contents);
  contents_[slot] = std::move(contents);
}

absl::Status ShapeBinding::Propagate(StepBinder bind) {
  GE_RETURN_IF_ERROR(ReadConstants());
  std::vector<const ValueType*> types;
  for (const Stage::Step& step : stage_->steps) {
    types.clear();
    for (const Slot slot : step.operands) {
      types.push_back(slot == kNoSlot ? nullptr : &types_[slot]);
    }
    const ir::Operands operands(types);
    const absl::Status status = BindStep(step, operands, bind);
    if (status.ok()) continue;
    // An error from inside a fused group already names its node.
    const ir::Node& node = *step.node;
    return node.Is<ir::Fused>()
               ? status
               : WithContext(status, Describe(node.name, node.op(), operands));
  }
  return absl::OkStatus();
}

absl::Status ShapeBinding::ReadConstants() {
  for (size_t slot = 0; slot < stage_->values.size(); ++slot) {
    const ir::Value& value = *stage_->values[slot];
    if (!value.constant()) continue;
    types_[slot] = value.type;
    if (!value.constant()->has_data()) continue;
    GE_ASSIGN_OR_RETURN(contents_[slot], ReadWeight(value));
  }
  return absl::OkStatus();
}

absl::Status ShapeBinding::BindStep(const Stage::Step& step,
                                    const ir::Operands& operands,
                                    StepBinder bind) {
  GE_ASSIGN_OR_RETURN(const ir::Types results,
                      InferExact(*step.node, operands));
  for (size_t i = 0; i < results.size(); ++i) {
    types_[step.results[i]] = results[i];
  }
  return step.while_planning ? Evaluate(step) : bind(step, operands, results);
}

absl::Status ShapeBinding::Evaluate(const Stage::Step& step) {
  if (IsShapeQuery(*step.node)) {
    const Slot slot = step.results[0];
    GE_ASSIGN_OR_RETURN(contents_[slot], FromElements(types_[slot]));
    return absl::OkStatus();
  }
  ir::Data arguments;
  for (const Slot slot : step.operands) {
    if (slot != kNoSlot && !contents_[slot].has_value()) {
      GE_ASSIGN_OR_RETURN(contents_[slot], FromElements(types_[slot]));
    }
    arguments.push_back(slot == kNoSlot ? ir::Datum() : contents_[slot]);
  }
  GE_ASSIGN_OR_RETURN(const ir::Data results,
                      EvaluateOp(step.node->op(), arguments));
  for (size_t i = 0; i < results.size(); ++i) {
    const Slot slot = step.results[i];
    GE_ASSIGN_OR_RETURN(contents_[slot],
                        StoreAs(results[i].tensor(), types_[slot]));
    types_[slot] = ExactType(contents_[slot]);
  }
  return absl::OkStatus();
}

}  // namespace ge::engine
