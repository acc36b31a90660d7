#include <string>
#include <vector>

#include "api/c/attributes.h"
#include "api/c/border.h"

using ge::Value;
using ge::api::Create;
using ge::api::FromPublic;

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
    GE_ASSIGN_OR_RETURN(const auto shape,
                        ge::api::ReadDimensions({name, dims, dim_names, rank}));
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
    GE_ASSIGN_OR_RETURN(
        const auto values,
        ge::api::ReadValues("operands", operands, operand_count));
    GE_ASSIGN_OR_RETURN(const auto read,
                        ge::api::ReadAttributes(attributes, attribute_count));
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
