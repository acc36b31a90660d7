#include "api/core/dimensions.h"

#include <string>
#include <utility>
#include <vector>

#include "api/core/graphs.h"
#include "ir/text/types.h"

namespace ge::api {

Dimension ToDimension(const ir::Dim& dim) {
  Dimension dimension = dim.value();
  // As an extent, -1 would stand for an unknown one.
  dimension.symbol = dim == UNKNOWN_DIM ? ToString(dim) : DimName(dim);
  dimension.is_expression = !dimension.symbol.empty() && !dim.symbol();
  return dimension;
}

absl::StatusOr<ir::Dim> ToDim(const Dimension& dimension) {
  if (dimension.is_expression) {
    ir::text::Scanner in(dimension.symbol);
    ir::Dim dim = ir::text::ReadDim(in);
    if (!in.AtEnd()) in.Expected("the end of the dimension");
    GE_RETURN_IF_ERROR(in.status());
    return dim;
  }
  if (!dimension.symbol.empty()) return ir::Dim::Symbol(dimension.symbol);
  return dimension.extent == UNKNOWN_DIM ? ir::Dim()
                                         : ir::Dim(dimension.extent);
}

absl::StatusOr<ir::Dims> ToDims(const std::vector<Dimension>& shape) {
  ir::Dims dims;
  for (const Dimension& dimension : shape) {
    GE_ASSIGN_OR_RETURN(dims.emplace_back(), ToDim(dimension));
  }
  return dims;
}

absl::StatusOr<ir::ValueType> InputType(DataType dtype,
                                        const std::vector<Dimension>& shape) {
  GE_ASSIGN_OR_RETURN(ir::Dims dims, ToDims(shape));
  std::vector<int64_t> smallest;
  for (const ir::Dim& dim : dims) {
    smallest.push_back(dim.is_constant() ? dim.value() : 1);
  }
  GE_RETURN_IF_ERROR(dtype == DT_STRING ? CountElements(smallest).status()
                                        : CountBytes(dtype, smallest).status());
  return ir::ValueType::Tensor(dtype, std::move(dims));
}

}  // namespace ge::api
