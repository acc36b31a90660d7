#ifndef GEARSHIFT_GRAPH_VALUE_TYPE_H_
#define GEARSHIFT_GRAPH_VALUE_TYPE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graph/data_type.h"  // IWYU pragma: export
#include "graph/dim.h"        // IWYU pragma: export
#include "graph/tensor_desc.h"

namespace ge::ir {

// Types track the contents of integer and bool tensors up to this many
// elements, of any rank.
inline constexpr int64_t kMaxTrackedElements = 64;

// How a value's bytes are laid out, where that is not its logical form.
struct Storage {
  Format format = FORMAT_ND;
  Dims shape;
};

// What is known about a value before it is computed.
struct ValueType {
  static ValueType Tensor(DataType dtype, std::optional<Dims> shape);

  // DT_UNDEFINED only for the result of an opaque node.
  DataType dtype = DT_UNDEFINED;
  // The logical (origin) shape; nothing when even the rank is unknown. For a
  // sequence, what its tensors have in common.
  std::optional<Dims> shape;
  // The contents, in row-major order, where they are tracked. This is how
  // shape rules read operands such as Reshape's target.
  std::optional<Dims> elements;
  bool is_sequence = false;
  bool is_optional = false;

  // Annotations. Shape rules other than TransData's neither read nor set them.
  Format format = FORMAT_ND;  // Names the logical axes.
  std::optional<Storage> storage;
  int64_t size = 0;  // In bytes, as a descriptor stated it; 0 if it did not.

  bool is_tensor() const { return !is_sequence && !is_optional; }
  // -1 when unknown.
  int64_t rank() const { return shape ? std::ssize(*shape) : -1; }
  // A negative axis counts from the end. Unknown when there is no such axis.
  Dim dim(int64_t axis) const;
  Dim ElementCount() const;
  // These give nothing unless all the entries are constants.
  std::optional<std::vector<int64_t>> StaticShape() const;
  std::optional<std::vector<int64_t>> StaticElements() const;
};

using Types = std::vector<ValueType>;

// "f32[batch,3,?]", "f32[*]" for an unknown rank, "sequence<f32[*]>",
// "optional<f32[]>". Elements and annotations are left out.
std::string ToString(const ValueType& type);

// Every descriptor field but the name is kept. A descriptor with an origin
// shape describes storage; dimensions that are not constants become -1.
ValueType FromDesc(const GeTensorDesc& desc);
GeTensorDesc ToDesc(const ValueType& type);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_VALUE_TYPE_H_
