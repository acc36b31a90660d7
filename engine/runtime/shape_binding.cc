#include "engine/runtime/shape_binding.h"

#include <algorithm>
#include <cstring>
#include <tuple>
#include <vector>

#include "engine/kernel/kernel.h"
#include "engine/kernel/weight_cache.h"
#include "ir/evaluate.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

using ir::ValueType;

bool AreSame(const ValueType& a, const ValueType& b) {
  const auto fields = [](const ValueType& type) {
    return std::tie(type.dtype, type.shape, type.elements, type.format);
  };
  return fields(a) == fields(b) &&
         a.storage.has_value() == b.storage.has_value() &&
         (!a.storage || (a.storage->format == b.storage->format &&
                         a.storage->shape == b.storage->shape));
}

}  // namespace

absl::StatusOr<GeTensor> TensorOfElements(const ValueType& type) {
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

ShapeBinding::ShapeBinding(const Stage& stage)
    : stage_(&stage),
      types_(stage.values.size()),
      contents_(stage.values.size()),
      changed_(stage.values.size()) {}

void ShapeBinding::Set(Slot slot, ValueType type, ir::Datum contents) {
  // Contents that the type does not list are not compared.
  const bool is_listed = !contents.has_value() || type.StaticElements();
  if (!is_listed || !AreSame(type, types_[slot])) changed_[slot] = true;
  if (changed_[slot] || contents.has_value())
    contents_[slot] = std::move(contents);
  types_[slot] = std::move(type);
}

void ShapeBinding::SetInput(Slot slot, ir::Datum contents) {
  ValueType type = ExactType(contents);
  Set(slot, std::move(type), std::move(contents));
}

absl::Status ShapeBinding::Propagate(StepBinder bind) {
  if (is_first_time_) GE_RETURN_IF_ERROR(ReadConstants());
  const auto has_changed = [&](Slot slot) {
    return slot != kNoSlot && changed_[slot];
  };
  std::vector<const ValueType*> types;
  for (const Stage::Step& step : stage_->steps) {
    if (!is_first_time_ && std::ranges::none_of(step.operands, has_changed))
      continue;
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
  is_first_time_ = false;
  changed_.assign(changed_.size(), false);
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
  if (step.while_planning) return Evaluate(step, results);
  for (size_t i = 0; i < results.size(); ++i) Set(step.results[i], results[i]);
  return bind(step, operands, results);
}

absl::Status ShapeBinding::Evaluate(const Stage::Step& step,
                                    const ir::Types& types) {
  if (IsShapeQuery(*step.node)) {
    GE_ASSIGN_OR_RETURN(GeTensor extents, TensorOfElements(types[0]));
    Set(step.results[0], types[0], std::move(extents));
    return absl::OkStatus();
  }
  ir::Data arguments;
  for (const Slot slot : step.operands) {
    if (slot != kNoSlot && !contents_[slot].has_value()) {
      GE_ASSIGN_OR_RETURN(contents_[slot], TensorOfElements(types_[slot]));
    }
    arguments.push_back(slot == kNoSlot ? ir::Datum() : contents_[slot]);
  }
  GE_ASSIGN_OR_RETURN(const ir::Data results,
                      EvaluateOp(step.node->op(), arguments));
  for (size_t i = 0; i < results.size(); ++i) {
    GE_ASSIGN_OR_RETURN(GeTensor stored,
                        StoreAs(results[i].tensor(), types[i]));
    SetInput(step.results[i], std::move(stored));
  }
  return absl::OkStatus();
}

}  // namespace ge::engine
