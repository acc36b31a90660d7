#include "graph/shape.h"

#include <algorithm>
#include <string>

#include "base/checked_math.h"
#include "base/status.h"

namespace ge {

int64_t ShapeBase::GetDim(size_t index) const {
  return index < dims_.size() ? dims_[index] : 0;
}

graphStatus ShapeBase::SetDim(size_t index, int64_t value) {
  if (index >= dims_.size()) return GRAPH_FAILED;
  dims_[index] = value;
  return GRAPH_SUCCESS;
}

bool ShapeBase::IsUnknownShape() const {
  return std::ranges::any_of(dims_, [](int64_t dim) { return dim < 0; });
}

std::string ShapeBase::ToString() const { return StrJoin(dims_, ","); }

int64_t ShapeBase::GetShapeSize() const {
  return dims_.empty() ? 0 : GetElementCount();
}

int64_t ShapeBase::GetElementCount() const {
  if (IsUnknownShape()) return -1;
  if (std::ranges::count(dims_, 0) > 0) return 0;
  int64_t count = 1;
  for (const int64_t dim : dims_) {
    count = CheckedMul(count, dim).value_or(-1);
    if (count < 0) break;
  }
  return count;
}

}  // namespace ge
