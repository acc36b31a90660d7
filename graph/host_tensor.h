#ifndef GEARSHIFT_GRAPH_HOST_TENSOR_H_
#define GEARSHIFT_GRAPH_HOST_TENSOR_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/status.h"
#include "graph/data_type.h"
#include "graph/ge_tensor.h"

// Making and reading tensors in host memory.
namespace ge {

// An ND tensor with aligned, uninitialised data.
absl::StatusOr<GeTensor> AllocateTensor(DataType type,
                                        std::vector<int64_t> dims);

// An ND tensor that holds a copy of `values`, as many as `dims` has elements.
template <typename T>
GeTensor MakeTensor(std::vector<int64_t> dims, const std::vector<T>& values) {
  return {GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, kDataTypeOf<T>),
          reinterpret_cast<const uint8_t*>(values.data()),
          values.size() * sizeof(T)};
}

// Fails unless the data is on the host and has exactly the bytes that the
// descriptor's shape and type need.
absl::Status CheckReadable(const GeTensor& tensor);

// The bytes that the descriptor of a tensor of numbers needs. Fails if the
// data, wherever it is, has fewer.
absl::StatusOr<int64_t> NeededBytes(const GeTensor& tensor);

// A caller's tensor may have bytes to spare. This leaves them out, in a new
// handle. It returns any other tensor as it is.
GeTensor Trimmed(const GeTensor& tensor);

// Makes `view` an ND tensor on the bytes that `tensor` needs. A view that is
// used again allocates nothing.
void PointAt(const GeTensor& tensor, GeTensor& view);

// Whether the two share any byte.
bool Overlap(const Buffer& a, const Buffer& b);

// A new handle with a descriptor of its own, on the same bytes.
GeTensor Reshaped(const GeTensor& tensor, std::vector<int64_t> dims);

inline DataType TypeOf(const GeTensor& tensor) {
  return tensor.GetTensorDesc().GetDataType();
}
inline const std::vector<int64_t>& DimsOf(const GeTensor& tensor) {
  return tensor.GetTensorDesc().dims();
}

// The data as elements of type T, which must be the tensor's own.
template <typename T>
std::span<const T> ElementsOf(const GeTensor& tensor) {
  const Buffer& data = tensor.GetData();
  return {reinterpret_cast<const T*>(data.data()), data.size() / sizeof(T)};
}
template <typename T>
std::span<T> MutableElementsOf(GeTensor& tensor) {
  Buffer& data = tensor.MutableData();
  return {reinterpret_cast<T*>(data.data()), data.size() / sizeof(T)};
}

}  // namespace ge

#endif  // GEARSHIFT_GRAPH_HOST_TENSOR_H_
