#ifndef GEARSHIFT_GRAPH_SHAPE_H_
#define GEARSHIFT_GRAPH_SHAPE_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v1 {

// What Shape and GeShape share. A copy is an independent value.
class GE_EXPORT ShapeBase {
 public:
  ShapeBase() = default;
  explicit ShapeBase(std::vector<int64_t> dims) : dims_(std::move(dims)) {}
  ShapeBase(std::initializer_list<int64_t> dims) : dims_(dims) {}

  size_t GetDimNum() const { return dims_.size(); }
  std::vector<int64_t> GetDims() const { return dims_; }
  // 0 when `index` is out of range.
  int64_t GetDim(size_t index) const;
  // GRAPH_FAILED when `index` is out of range.
  graphStatus SetDim(size_t index, int64_t value);

  // The product of the dimensions: 0 when there are none, -1 when one is
  // unknown or the product overflows.
  int64_t GetShapeSize() const;
  // The same, except that a scalar has one element.
  int64_t GetElementCount() const;

  // GetDims() without the copy.
  const std::vector<int64_t>& dims() const { return dims_; }

 private:
  std::vector<int64_t> dims_;
};

class Shape : public ShapeBase {
 public:
  using ShapeBase::ShapeBase;
  bool operator==(const Shape& other) const { return dims() == other.dims(); }
  bool operator!=(const Shape& other) const { return !(*this == other); }
};

class GeShape : public ShapeBase {
 public:
  using ShapeBase::ShapeBase;
  bool operator==(const GeShape& other) const { return dims() == other.dims(); }
  bool operator!=(const GeShape& other) const { return !(*this == other); }
};

}  // namespace v1
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_SHAPE_H_
