#ifndef GEARSHIFT_ADAPTERS_TENSOR_TENSOR_ADAPTER_H_
#define GEARSHIFT_ADAPTERS_TENSOR_TENSOR_ADAPTER_H_

#include "graph/ge_tensor.h"  // IWYU pragma: export
#include "graph/tensor.h"     // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Between the public tensor classes and the internal ones.
class GE_EXPORT TensorAdapter {
 public:
  // These copy nothing. The result is one more handle on the same descriptor
  // and data, so any change shows through all, and they live while any handle
  // does.
  static GeTensor AsGeTensor(const Tensor& tensor);
  static GeTensorPtr AsGeTensorPtr(const Tensor& tensor);
  static Tensor AsTensor(const GeTensor& tensor);

  // These share nothing. A null pointer gives an empty tensor.
  static GeTensorPtr Tensor2GeTensor(const Tensor& tensor);
  static Tensor GeTensor2Tensor(const ConstGeTensorPtr& tensor);

  // These keep every field.
  static GeTensorDesc TensorDesc2GeTensorDesc(const TensorDesc& desc);
  static TensorDesc GeTensorDesc2TensorDesc(const GeTensorDesc& desc);
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_TENSOR_ADAPTER_H_
