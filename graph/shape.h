#ifndef GEARSHIFT_GRAPH_SHAPE_H_
#define GEARSHIFT_GRAPH_SHAPE_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// What Shape and GeShape share. A copy is an independent value.
class GE_EXPORT ShapeBase {
 public:
  ShapeBase() = default;
  explicit ShapeBase(std::vector<int64_t> dims) : dims_(std::move(dims)) {}
  ShapeBase(std::initializer_list<int64_t> dims) : dims_(dims) {}

  // 0 when the rank is unknown.
  size_t GetDimNum() const { return IsUnknownDimNum() ? 0 : dims_.size(); }
  // Dimensions that this adds are unknown.
  void SetDimNum(size_t rank) { dims_.resize(rank, UNKNOWN_DIM); }
  void AppendDim(int64_t value) { dims_.push_back(value); }
  std::vector<int64_t> GetDims() const { return dims_; }
  // 0 when `index` is out of range.
  int64_t GetDim(size_t index) const;
  // GRAPH_FAILED when `index` is out of range.
  graphStatus SetDim(size_t index, int64_t value);

  bool IsScalar() const { return dims_.empty(); }
  // Whether any dimension, or the rank, is unknown.
  bool IsUnknownShape() const;
  bool IsUnknownDimNum() const {
    return dims_.size() == 1 && dims_[0] == UNKNOWN_DIM_NUM;
  }
  void SetIsUnknownDimNum() { dims_ = {UNKNOWN_DIM_NUM}; }

  // The product of the dimensions: 0 when there are none, -1 when one is
  // unknown or the product overflows.
  int64_t GetShapeSize() const;
  // The same, except that a scalar has one element.
  int64_t GetElementCount() const;

  // "1,3,224,224", and "" for a scalar.
  std::string ToString() const;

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

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_SHAPE_H_
