#include "api/cpp/attributes.h"

#include <algorithm>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/dimensions.h"
#include "api/core/graph_builder.h"
#include "api/cpp/border.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/registry.h"
#include "ir/ops/tensor_attribute.h"

namespace ge::api {
namespace {

std::vector<ir::AttributeSchema> BuiltinAttributes(const std::string& op) {
  const ir::OpDefinition* definition = ir::FindOp(op);
  return definition ? definition->attributes()
                    : std::vector<ir::AttributeSchema>();
}

bool HoldsDims(const std::string& op, const std::string& name) {
  return std::ranges::any_of(BuiltinAttributes(op), [&](const auto& schema) {
    return schema.name == name &&
           std::holds_alternative<ir::Dims>(schema.default_value);
  });
}

absl::StatusOr<ir::AttributeValue> ParseDims(
    const std::vector<std::string>& texts) {
  std::vector<Dimension> shape(texts.begin(), texts.end());
  for (Dimension& dimension : shape) dimension.is_expression = true;
  GE_ASSIGN_OR_RETURN(ir::Dims dims, ToDims(shape));
  return ir::AttributeValue(std::move(dims));
}

}  // namespace

absl::StatusOr<ir::AttributeValue> ToIr(const Attribute::Content& content) {
  return std::visit(
      []<typename T>(const T& value) -> absl::StatusOr<ir::AttributeValue> {
        if constexpr (std::is_same_v<T, Graph>) {
          return ir::AttributeValue(GraphAccess::Unwrap(value));
        } else if constexpr (std::is_same_v<T, Tensor>) {
          GE_ASSIGN_OR_RETURN(const ir::ConstantPtr constant,
                              CopyAsConstant(TensorAdapter::AsGeTensor(value)));
          return ir::MakeTensorAttribute(constant);
        } else {
          return ir::AttributeValue(value);
        }
      },
      content);
}

absl::StatusOr<ir::Attributes> ToIr(const std::string& op,
                                    const std::vector<Attribute>& attributes) {
  ir::Attributes converted;
  for (const auto& [name, content] : attributes) {
    const auto* texts = std::get_if<std::vector<std::string>>(&content);
    absl::StatusOr<ir::AttributeValue> value =
        texts && HoldsDims(op, name) ? ParseDims(*texts) : ToIr(content);
    if (!value.ok()) {
      return WithContext(value.status(), "attribute " + Quoted(name));
    }
    converted.push_back({name, *std::move(value)});
  }
  return converted;
}

absl::StatusOr<Attribute::Content> ToContent(const ir::AttributeValue& value) {
  return std::visit(
      []<typename T>(const T& held) -> absl::StatusOr<Attribute::Content> {
        if constexpr (std::is_same_v<T, ir::GraphPtr>) {
          return Attribute::Content(GraphAccess::Wrap(held));
        } else if constexpr (std::is_same_v<T, ir::Dims>) {
          std::vector<std::string> texts;
          for (const ir::Dim& dim : held) texts.push_back(ToString(dim));
          return Attribute::Content(std::move(texts));
        } else {
          return Attribute::Content(held);
        }
      },
      static_cast<const ir::AttributeValue::variant&>(value));
}

absl::StatusOr<Attribute::Content> ToTensorOrContent(
    const ir::AttributeValue& value) {
  const ir::ConstantPtr constant = ir::ReadTensorAttribute(value);
  if (!constant) return ToContent(value);
  GE_ASSIGN_OR_RETURN(const GeTensor data, constant->tensor());
  return Attribute::Content(TensorAdapter::AsTensor(
      GeTensor::FromBuffer(constant->desc(), data.GetData().AsReadOnly())));
}

absl::StatusOr<std::vector<Attribute>> AllAttributes(
    const std::string& op, const ir::Attributes& given) {
  ir::Attributes all;
  for (const ir::AttributeSchema& schema : BuiltinAttributes(op)) {
    all.push_back({schema.name, schema.default_value});
  }
  const size_t declared = all.size();
  std::vector<Attribute> shown;
  for (const ir::Attribute& attribute : given) {
    const auto known =
        std::ranges::find(all, attribute.name, &ir::Attribute::name);
    (known != all.end() ? *known : all.emplace_back()) = attribute;
  }
  for (const auto& [name, value] : all) {
    // The subgraph of a built-in op may do no more than a tensor's holder does.
    GE_ASSIGN_OR_RETURN(
        Attribute::Content content,
        shown.size() < declared ? ToContent(value) : ToTensorOrContent(value));
    shown.emplace_back(name, std::move(content));
  }
  return shown;
}

}  // namespace ge::api
