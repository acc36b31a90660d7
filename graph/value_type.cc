#include "graph/value_type.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/strings.h"

namespace ge::ir {
namespace {

std::optional<Dims> FromGeShape(const std::vector<int64_t>& dims) {
  if (dims.size() == 1 && dims[0] == UNKNOWN_DIM_NUM) return std::nullopt;
  Dims shape;
  for (const int64_t dim : dims) shape.push_back(dim < 0 ? Dim() : Dim(dim));
  return shape;
}

GeShape ToGeShape(const std::optional<Dims>& shape) {
  if (!shape) return {UNKNOWN_DIM_NUM};
  std::vector<int64_t> dims;
  for (const Dim& dim : *shape) dims.push_back(dim.value());
  return GeShape(std::move(dims));
}

}  // namespace

ValueType ValueType::Tensor(DataType dtype, std::optional<Dims> shape) {
  return {.dtype = dtype, .shape = std::move(shape)};
}

Dim ValueType::dim(int64_t axis) const {
  if (!shape || axis < -rank() || axis >= rank()) return {};
  return (*shape)[axis < 0 ? axis + rank() : axis];
}

Dim ValueType::ElementCount() const { return shape ? Product(*shape) : Dim(); }

std::optional<std::vector<int64_t>> ValueType::StaticShape() const {
  return shape ? ToConstants(*shape) : std::nullopt;
}

std::optional<std::vector<int64_t>> ValueType::StaticElements() const {
  return elements ? ToConstants(*elements) : std::nullopt;
}

std::string ToString(const ValueType& type) {
  std::string text =
      ShortName(type.dtype) + (type.shape ? FormatList(*type.shape) : "[*]");
  if (type.is_sequence) text = StrCat("sequence<", text, ">");
  return type.is_optional ? StrCat("optional<", text, ">") : text;
}

ValueType FromDesc(const GeTensorDesc& desc) {
  ValueType type =
      ValueType::Tensor(desc.GetDataType(), FromGeShape(desc.dims()));
  type.format = desc.GetFormat();
  type.size = desc.GetSize();
  if (desc.IsOriginShapeInitialized() || desc.GetOriginFormat() != FORMAT_ND) {
    type.storage = {desc.GetFormat(), type.shape.value_or(Dims{Dim()})};
    type.format = desc.GetOriginFormat();
  }
  if (desc.IsOriginShapeInitialized()) {
    type.shape = FromGeShape(desc.GetOriginShape().dims());
  }
  return type;
}

GeTensorDesc ToDesc(const ValueType& type) {
  GeTensorDesc desc(ToGeShape(type.shape), type.format, type.dtype);
  desc.SetSize(type.size);
  if (type.storage) {
    desc.SetOriginShape(desc.GetShape());
    desc.SetOriginFormat(type.format);
    desc.Update(ToGeShape(type.storage->shape), type.storage->format,
                type.dtype);
  }
  return desc;
}

}  // namespace ge::ir
