#include "api/core/graph_index.h"

#include <atomic>
#include <cstdint>
#include <utility>

namespace ge::api {

uint64_t NewHandleRange() {
  static std::atomic<uint64_t> ranges = 0;
  // After 2^32 of them they come round, but never to that of Value{}.
  return (ranges++ % UINT32_MAX + 1) << 32;
}

GraphIndex::GraphIndex(ir::GraphPtr graph)
    : graph_(std::move(graph)), numbers_(graph_->id_limit(), SIZE_MAX) {
  const auto add = [&](const ir::Value* value) {
    if (value == nullptr || numbers_[value->id()] != SIZE_MAX) return;
    numbers_[value->id()] = values_.size();
    values_.push_back(value);
  };
  for (const ir::Input& input : graph_->inputs()) add(input.value);
  size_t position = 0;
  for (const ir::Node& node : graph_->nodes()) {
    numbers_[node.id()] = position++;
    for (const ir::Value* operand : node.operands()) add(operand);
    for (const ir::Value* result : node.results()) add(result);
  }
  for (const ir::Output& output : graph_->outputs()) add(output.value);
}

const ir::Value* GraphIndex::Find(Value handle) const {
  const uint64_t number = static_cast<uint64_t>(handle) - first_handle_;
  return number < values_.size() ? values_[number] : nullptr;
}

ir::ConstantPtr GraphIndex::DefaultOf(const ir::Value& value) const {
  if (!value.is_input()) return nullptr;
  return graph_->inputs()[NumberOf(value)].default_value;
}

}  // namespace ge::api
