#include "api/c/attributes.h"

#include <string>
#include <vector>

namespace ge::api {
namespace {

template <typename T>
absl::StatusOr<std::vector<T>> ReadList(const GsAttribute& attribute) {
  GE_ASSIGN_OR_RETURN(
      const auto list,
      ToSpan(attribute.name, static_cast<const T*>(attribute.values),
             attribute.count));
  return std::vector(list.begin(), list.end());
}

absl::StatusOr<Attribute::Content> ReadContent(const GsAttribute& attribute) {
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
    case GS_ATTRIBUTE_TENSOR:
      GS_REQUIRE(attribute.values);
      return static_cast<const GsTensor*>(values)->tensor;
    case GS_ATTRIBUTE_INTS:
      return ReadList<int64_t>(attribute);
    case GS_ATTRIBUTE_FLOATS:
      return ReadList<double>(attribute);
    case GS_ATTRIBUTE_STRINGS:
      return ToStrings(attribute.name, static_cast<const char* const*>(values),
                       attribute.count);
    default:
      return InvalidArgument("attribute ", Quoted(attribute.name),
                             " has the unknown type ", attribute.type);
  }
}

}  // namespace

absl::StatusOr<std::vector<Attribute>> ReadAttributes(
    const GsAttribute* attributes, size_t count) {
  GE_ASSIGN_OR_RETURN(const auto list, ToSpan("attributes", attributes, count));
  std::vector<Attribute> read;
  for (const GsAttribute& attribute : list) {
    GS_REQUIRE(attribute.name);
    GE_ASSIGN_OR_RETURN(const auto content, ReadContent(attribute));
    read.emplace_back(attribute.name, content);
  }
  return read;
}

absl::StatusOr<std::vector<Value>> ReadValues(const char* name,
                                              const GsValue* values,
                                              size_t count) {
  GE_ASSIGN_OR_RETURN(const auto list, ToSpan(name, values, count));
  std::vector<Value> read;
  for (const GsValue value : list) read.push_back(Value{value});
  return read;
}

absl::StatusOr<std::vector<Dimension>> ReadDimensions(
    const GsNamedShape& shape) {
  GE_ASSIGN_OR_RETURN(const auto extents,
                      ToSpan("dims", shape.dims, shape.rank));
  std::vector<Dimension> dims(extents.begin(), extents.end());
  for (size_t i = 0; shape.dim_names != nullptr && i < shape.rank; ++i) {
    if (shape.dim_names[i] != nullptr) dims[i].symbol = shape.dim_names[i];
  }
  return dims;
}

}  // namespace ge::api
