#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_TENSORS_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_TENSORS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "gearshift/model.h"
#include "gearshift/status.h"  // IWYU pragma: export
#include "graph/tensor.h"      // IWYU pragma: export

struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Static text, such as "float32". It is "undefined" for a type that tensors
// cannot hold.
GE_EXPORT const char* DataTypeName(DataType dtype);

// `format` with a group count and a C0. For either, 0 means the usual one.
GE_EXPORT Result<Format> FormatWith(Format format, int64_t groups, int64_t c0);

// The descriptor, with its size, that Convert() gives such a tensor.
GE_EXPORT Result<TensorDesc> ConvertedDesc(const TensorDesc& desc,
                                           Format format, DataType dtype);
// A new tensor in another layout, of another type, or both. To leave a padded
// layout, the descriptor needs its origin shape and format. 0 threads means one
// for each core.
GE_EXPORT Result<Tensor> Convert(const Tensor& tensor, Format format,
                                 DataType dtype, int threads = 0);
// The same into `target`, whose descriptor gives the format and the type, and
// must have the result's shape. It gets the result's origin and size. The two
// may share memory. Without a pool, the calling thread does all the work.
GE_EXPORT Status ConvertInto(const Tensor& tensor, Tensor& target,
                             const WorkerPool* pool = nullptr);

// A tensor of type DT_STRING with a copy of `texts`, in row-major order.
GE_EXPORT Result<Tensor> TensorFromStrings(
    const Shape& shape, const std::vector<std::string>& texts);
// The elements of such a tensor.
GE_EXPORT Result<std::vector<std::string>> TensorToStrings(
    const Tensor& tensor);

// Shares the memory where it is contiguous, and copies it otherwise. On success
// `tensor` is taken over, and its deleter runs when the memory is let go.
GE_EXPORT Result<Tensor> TensorFromDLPack(DLManagedTensor* tensor);
// Shares the memory. The caller runs the deleter of the result, once.
GE_EXPORT Result<DLManagedTensor*> TensorToDLPack(const Tensor& tensor);
// The same with the structure of DLPack 1.0, which also tells whether memory is
// read-only, and can hold types narrower than a byte.
GE_EXPORT Result<Tensor> TensorFromDLPackVersioned(
    DLManagedTensorVersioned* tensor);
GE_EXPORT Result<DLManagedTensorVersioned*> TensorToDLPackVersioned(
    const Tensor& tensor);

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_TENSORS_H_
