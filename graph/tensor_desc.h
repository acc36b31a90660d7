#ifndef GEARSHIFT_GRAPH_TENSOR_DESC_H_
#define GEARSHIFT_GRAPH_TENSOR_DESC_H_

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/attr_holder.h"
#include "graph/shape.h"
#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Describes a tensor; used as TensorDesc and GeTensorDesc. Shape and format are
// those of the stored bytes. The origin pair, where set, is the logical view
// that a packed format hides. A copy is an independent value.
template <typename ShapeType>
class BasicTensorDesc : public AttrHolder {
 public:
  BasicTensorDesc() = default;
  explicit BasicTensorDesc(ShapeType shape, Format format = FORMAT_NCHW,
                           DataType type = DT_FLOAT)
      : shape_(std::move(shape)), format_(format), type_(type) {
    if (std::is_same<ShapeType, Shape>::value) {
      real_dim_count_ = static_cast<int64_t>(shape_.GetDimNum());
    }
  }

  void Update(ShapeType shape, Format format = FORMAT_NCHW,
              DataType type = DT_FLOAT) {
    shape_ = std::move(shape);
    format_ = format;
    type_ = type;
  }

  ShapeType GetShape() const { return shape_; }
  ShapeType& MutableShape() { return shape_; }
  void SetShape(ShapeType shape) { shape_ = std::move(shape); }
  // GetShape().GetDims() without the copies.
  const std::vector<int64_t>& dims() const { return shape_.dims(); }
  graphStatus SetUnknownDimNumShape() {
    shape_.SetIsUnknownDimNum();
    return GRAPH_SUCCESS;
  }

  Format GetFormat() const { return format_; }
  void SetFormat(Format format) { format_ = format; }

  DataType GetDataType() const { return type_; }
  void SetDataType(DataType type) { type_ = type; }

  std::string GetName() const { return name_; }
  void SetName(std::string name) { name_ = std::move(name); }

  ShapeType GetOriginShape() const { return origin_shape_; }
  void SetOriginShape(ShapeType shape) {
    origin_shape_ = std::move(shape);
    has_origin_shape_ = true;
  }
  // GetOriginShape().GetDims() without the copies.
  const std::vector<int64_t>& origin_dims() const {
    return origin_shape_.dims();
  }
  // Tells a scalar origin shape from one that was never set.
  bool IsOriginShapeInitialized() const { return has_origin_shape_; }

  Format GetOriginFormat() const { return origin_format_; }
  void SetOriginFormat(Format format) { origin_format_ = format; }

  // The size in bytes: 0 until set, and never derived from the other fields.
  // TensorUtils::CalcTensorMemSize computes what they need.
  int64_t GetSize() const { return size_; }
  void SetSize(int64_t size) { size_ = size; }

  // Fails only if neither the type nor the format says anything.
  graphStatus IsValid() const {
    const bool is_blank = type_ == DT_UNDEFINED && format_ == FORMAT_RESERVED;
    return is_blank ? GRAPH_PARAM_INVALID : GRAPH_SUCCESS;
  }

  // The rest is kept for the program's own use, and has no bearing on a run.

  // The rank before any axes were added to fit the format. It starts as the
  // shape's rank in a TensorDesc, and as 0 in a GeTensorDesc.
  int64_t GetRealDimCnt() const { return real_dim_count_; }
  void SetRealDimCnt(int64_t count) { real_dim_count_ = count; }

  // The least and the greatest extent of each axis.
  graphStatus GetShapeRange(Ranges& ranges) const {
    return GetRanges("shape_range", ranges);
  }
  graphStatus SetShapeRange(const Ranges& ranges) {
    return SetRanges("shape_range", ranges);
  }
  graphStatus GetOriginShapeRange(Ranges& ranges) const {
    return GetRanges("origin_shape_range", ranges);
  }
  graphStatus SetOriginShapeRange(const Ranges& ranges) {
    return SetRanges("origin_shape_range", ranges);
  }

 protected:
  template <typename OtherShape>
  void CopyFrom(const BasicTensorDesc<OtherShape>& other) {
    AttrHolder::operator=(other);
    Update(ShapeType(other.dims()), other.GetFormat(), other.GetDataType());
    name_ = other.GetName();
    origin_shape_ = ShapeType(other.origin_dims());
    has_origin_shape_ = other.IsOriginShapeInitialized();
    origin_format_ = other.GetOriginFormat();
    size_ = other.GetSize();
    real_dim_count_ = other.GetRealDimCnt();
  }

 private:
  ShapeType shape_;
  Format format_ = FORMAT_ND;
  DataType type_ = DT_FLOAT;
  std::string name_;
  ShapeType origin_shape_;
  bool has_origin_shape_ = false;
  Format origin_format_ = FORMAT_ND;
  int64_t size_ = 0;
  int64_t real_dim_count_ = 0;
};

class TensorDesc : public BasicTensorDesc<Shape> {
 public:
  using BasicTensorDesc::BasicTensorDesc;

  // Keeps every field of a GeTensorDesc.
  static TensorDesc From(const BasicTensorDesc<GeShape>& other) {
    TensorDesc desc;
    desc.CopyFrom(other);
    return desc;
  }
};

class GeTensorDesc : public BasicTensorDesc<GeShape> {
 public:
  using BasicTensorDesc::BasicTensorDesc;

  // Keeps every field of a TensorDesc.
  static GeTensorDesc From(const BasicTensorDesc<Shape>& other) {
    GeTensorDesc desc;
    desc.CopyFrom(other);
    return desc;
  }
};

using GeTensorDescPtr = std::shared_ptr<GeTensorDesc>;
using ConstGeTensorDescPtr = std::shared_ptr<const GeTensorDesc>;

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_TENSOR_DESC_H_
