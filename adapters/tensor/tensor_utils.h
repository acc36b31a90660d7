#ifndef GEARSHIFT_ADAPTERS_TENSOR_TENSOR_UTILS_H_
#define GEARSHIFT_ADAPTERS_TENSOR_TENSOR_UTILS_H_

#include <cstdint>

#include "graph/ge_tensor.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// A function that fails leaves its result as it was.
class GE_EXPORT TensorUtils {
 public:
  // The descriptor's stored size in bytes.
  static graphStatus GetSize(const GeTensorDesc& desc, int64_t& size);
  // Fails when the size does not fit.
  static graphStatus GetSize(const GeTensorDesc& desc, uint32_t& size);
  static void SetSize(GeTensorDesc& desc, int64_t size);

  // The bytes that a tensor needs, padding included. With a packed format,
  // `shape` is the stored one if it has that form, such as [N,C1,H,W,16] for
  // NC1HWC0, and otherwise the logical one, in the order N, C, (D), H, W. Fails
  // for an unknown dimension, and for a format or type that is only a label.
  static graphStatus CalcTensorMemSize(const GeShape& shape, Format format,
                                       DataType type, int64_t& size);
  // The same for a descriptor's shape, format and type.
  static graphStatus GetTensorSizeInBytes(const GeTensorDesc& desc,
                                          int64_t& size);
  // That size as Ascend devices allocate it: rounded up to a multiple of 32,
  // and 32 more.
  static graphStatus GetTensorMemorySizeInBytes(const GeTensorDesc& desc,
                                                int64_t& size);

  // Fails when the count does not fit.
  static graphStatus GetRealDimCnt(const GeTensorDesc& desc, uint32_t& count);
  static void SetRealDimCnt(GeTensorDesc& desc, uint32_t count);
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_TENSOR_UTILS_H_
