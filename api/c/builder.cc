#include <string>
#include <vector>

#include "api/c/border.h"

using ge::Value;
using ge::api::Create;
using ge::api::FromPublic;
using ge::api::ToSpan;

struct GsBuilder {
  ge::Builder builder;
  // Why the arguments of a step never reached `builder`.
  absl::Status refusal;
};

namespace {

template <typename Body>
GsValue Step(GsBuilder* builder, const Body& body) noexcept {
  if (builder == nullptr || !builder->refusal.ok() ||
      !builder->builder.status().ok()) {
    return GS_NO_VALUE;
  }
  const absl::StatusOr<Value> value = ge::api::Guarded(body);
  builder->refusal = value.status();
  return static_cast<GsValue>(value.value_or(Value{}));
}

template <typename T>
absl::StatusOr<std::vector<T>> ReadList(const GsAttribute& attribute) {
  GE_ASSIGN_OR_RETURN(
      const auto list,
      ToSpan(attribute.name, static_cast<const T*>(attribute.values),
             attribute.count));
  return std::vector(list.begin(), list.end());
}

absl::StatusOr<ge::Attribute::Content> ReadContent(
    const GsAttribute& attribute) {
  const void* values = attribute.values;
  switch (attribute.type) {
    case GS_ATTRIBUTE_INT:
      GS_REQUIRE(attribute.values);
      return *static_cast<const int64_t*>(values);
    case GS_ATTRIBUTE_FLOAT:
      GS_REQUIRE(attribute.values);
      return *static_cast<const double*>(values);
    case GS_ATTRIBUTE_STRING:
      GS_REQUIRE(attribute.values);
      return std::string(static_cast<const char*>(values));
    case GS_ATTRIBUTE_GRAPH:
      GS_REQUIRE(attribute.values);
      return static_cast<const GsGraph*>(values)->graph;
    case GS_ATTRIBUTE_INTS:
      return ReadList<int64_t>(attribute);
    case GS_ATTRIBUTE_FLOATS:
      return ReadList<double>(attribute);
    case GS_ATTRIBUTE_STRINGS:
      return ge::api::ToStrings(attribute.name,
                                static_cast<const char* const*>(values),
                                attribute.count);
    default:
      return ge::InvalidArgument("attribute ", ge::Quoted(attribute.name),
                                 " has the unknown type ", attribute.type);
  }
}

absl::StatusOr<std::vector<ge::Attribute>> ReadAttributes(
    const GsAttribute* attributes, size_t count) {
  GE_ASSIGN_OR_RETURN(const auto list, ToSpan("attributes", attributes, count));
  std::vector<ge::Attribute> read;
  for (const GsAttribute& attribute : list) {
    GS_REQUIRE(attribute.name);
    GE_ASSIGN_OR_RETURN(const auto content, ReadContent(attribute));
    read.emplace_back(attribute.name, content);
  }
  return read;
}

}  // namespace

GsStatus* GsBuilderCreate(GsBuilder** builder) {
  return Create(builder,
                [] { return absl::StatusOr<ge::Builder>(ge::Builder()); });
}

void GsBuilderDestroy(GsBuilder* builder) { delete builder; }

GsValue GsBuilderInput(GsBuilder* builder, const char* name, GsDataType dtype,
                       const int64_t* dims, const char* const* dim_names,
                       size_t rank) {
  return Step(builder, [&]() -> absl::StatusOr<Value> {
    GS_REQUIRE(name);
    GE_ASSIGN_OR_RETURN(const auto extents, ToSpan("dims", dims, rank));
    std::vector<ge::Dimension> shape(extents.begin(), extents.end());
    for (size_t i = 0; dim_names != nullptr && i < rank; ++i) {
      if (dim_names[i] != nullptr) shape[i].symbol = dim_names[i];
    }
    return builder->builder.Input(name, ge::DataType{dtype}, shape);
  });
}

GsValue GsBuilderConstant(GsBuilder* builder, const GsTensor* tensor) {
  return Step(builder, [&]() -> absl::StatusOr<Value> {
    GS_REQUIRE(tensor);
    return builder->builder.Constant(tensor->tensor);
  });
}

GsValue GsBuilderOp(GsBuilder* builder, const char* op, const GsValue* operands,
                    size_t operand_count, const GsAttribute* attributes,
                    size_t attribute_count) {
  return Step(builder, [&]() -> absl::StatusOr<Value> {
    GS_REQUIRE(op);
    GE_ASSIGN_OR_RETURN(const auto list,
                        ToSpan("operands", operands, operand_count));
    std::vector<Value> values;
    for (const GsValue operand : list) values.push_back(Value{operand});
    GE_ASSIGN_OR_RETURN(const auto read,
                        ReadAttributes(attributes, attribute_count));
    return builder->builder.Op(op, values, read);
  });
}

GsValue GsBuilderResultOf(GsBuilder* builder, GsValue value, size_t index) {
  return Step(builder, [&]() -> absl::StatusOr<Value> {
    return builder->builder.ResultOf(Value{value}, index);
  });
}

void GsBuilderOutput(GsBuilder* builder, const char* name, GsValue value) {
  Step(builder, [&]() -> absl::StatusOr<Value> {
    GS_REQUIRE(name);
    builder->builder.Output(name, Value{value});
    return Value{};
  });
}

GsStatus* GsBuilderBuild(const GsBuilder* builder, GsGraph** graph) {
  return Create(graph, [&]() -> absl::StatusOr<ge::Graph> {
    GS_REQUIRE(builder);
    GE_RETURN_IF_ERROR(builder->refusal);
    return FromPublic(builder->builder.Build());
  });
}
