#include "api/core/snapshot.h"

#include <algorithm>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/compile/placement/device_ops.h"
#include "engine/kernel/kernel.h"
#include "formats/cast.h"
#include "ir/evaluate.h"
#include "ir/ops/tensor_attribute.h"

namespace ge::api {
namespace {

template <typename T>
std::optional<T> AttributeAs(const ir::Attributes& attributes,
                             const std::string& key) {
  const auto found = std::ranges::find(attributes, key, &ir::Attribute::name);
  if (found == attributes.end()) return std::nullopt;
  const T* value = std::get_if<T>(&found->value);
  return value != nullptr ? std::optional(*value) : std::nullopt;
}

std::vector<ValueSnapshot> SnapshotsOf(const ir::Values& values) {
  std::vector<ValueSnapshot> snapshots;
  snapshots.reserve(values.size());
  for (const ir::Value* value : values) {
    snapshots.push_back(ValueSnapshot::Of(value));
  }
  return snapshots;
}

}  // namespace

ValueSnapshot ValueSnapshot::Of(const ir::Value* value) {
  if (value == nullptr) return {};
  return {.is_present = true,
          .id = value->id(),
          .name = value->name,
          .type = value->type,
          .constant = value->constant()};
}

ir::ValueType ValueSnapshot::PlainType() const {
  ir::ValueType plain = ir::ValueType::Tensor(type.dtype, type.shape);
  plain.elements = type.elements;
  return plain;
}

GeTensorDesc ValueSnapshot::StoredDesc() const {
  const ir::ValueType plain = PlainType();
  ir::ValueType stored = InForm(plain, form).value_or(plain);
  if (stored.StaticShape()) stored.size = engine::StoredBytes(stored);
  return ToDesc(stored);
}

absl::StatusOr<GeTensor> ValueSnapshot::Data() const {
  absl::StatusOr<GeTensor> data =
      absl::FailedPreconditionError("it is known only in a run");
  if (const ir::ConstantPtr& held = constant ? constant : default_value) {
    data = held->tensor();
    if (data.ok()) data = ir::Unpacked(*data);
  } else if (const auto elements = type.StaticElements()) {
    data = CastTensor(MakeTensor(ToDesc(PlainType()).dims(), *elements),
                      type.dtype);
  }
  if (data.ok() && type.dtype != DT_STRING) data = InForm(*data, form);
  if (!data.ok()) return WithContext(data.status(), "value " + Quoted(name));
  // The result has its own descriptor, which the caller is free to change.
  return GeTensor::FromBuffer(
      default_value ? data->GetTensorDesc() : StoredDesc(),
      data->GetData().AsReadOnly());
}

NodeSnapshot NodeSnapshot::Of(const ir::Node& node) {
  return {.name = node.name,
          .op = std::string(node.op().name()),
          .operands = SnapshotsOf(node.operands()),
          .results = SnapshotsOf(node.results()),
          .attributes = node.op().attributes()};
}

NodeSnapshot NodeSnapshot::Of(const ir::Op& op, const ir::Operands& operands,
                              const ir::Types& results) {
  NodeSnapshot node = {.op = std::string(op.name()),
                       .attributes = op.attributes()};
  node.operands.resize(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands.has(i)) {
      node.operands[i] = {.is_present = true, .type = operands[i]};
    }
  }
  for (const ir::ValueType& type : results) {
    node.results.push_back({.is_present = true, .type = type});
  }
  return node;
}

std::optional<int64_t> NodeSnapshot::Int(const std::string& key) const {
  return AttributeAs<int64_t>(attributes, key);
}

std::optional<double> NodeSnapshot::Float(const std::string& key) const {
  if (const auto integer = Int(key)) return static_cast<double>(*integer);
  return AttributeAs<double>(attributes, key);
}

std::optional<std::string> NodeSnapshot::String(const std::string& key) const {
  return AttributeAs<std::string>(attributes, key);
}

std::optional<std::vector<int64_t>> NodeSnapshot::Ints(
    const std::string& key) const {
  return AttributeAs<std::vector<int64_t>>(attributes, key);
}

std::optional<std::vector<double>> NodeSnapshot::Floats(
    const std::string& key) const {
  if (const auto integers = Ints(key)) {
    return std::vector<double>(integers->begin(), integers->end());
  }
  return AttributeAs<std::vector<double>>(attributes, key);
}

std::optional<std::vector<std::string>> NodeSnapshot::Strings(
    const std::string& key) const {
  // The text form reads every empty list as a list of integers.
  if (const auto integers = Ints(key); integers && integers->empty()) {
    return std::vector<std::string>();
  }
  return AttributeAs<std::vector<std::string>>(attributes, key);
}

absl::StatusOr<GeTensor> NodeSnapshot::TensorAttribute(
    const std::string& key) const {
  const auto holder = AttributeAs<ir::GraphPtr>(attributes, key);
  const ir::ConstantPtr constant =
      holder ? ir::ReadTensorAttribute(*holder) : nullptr;
  if (!constant) return NotFound("the node has no tensor ", Quoted(key));
  GE_ASSIGN_OR_RETURN(const GeTensor data, constant->tensor());
  return GeTensor::FromBuffer(constant->desc(), data.GetData().AsReadOnly());
}

}  // namespace ge::api
