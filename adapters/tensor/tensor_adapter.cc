#include "adapters/tensor/tensor_adapter.h"

#include <memory>

namespace ge {

GeTensor TensorAdapter::AsGeTensor(const Tensor& tensor) {
  return tensor.tensor_;
}

GeTensorPtr TensorAdapter::AsGeTensorPtr(const Tensor& tensor) {
  return std::make_shared<GeTensor>(tensor.tensor_);
}

Tensor TensorAdapter::AsTensor(const GeTensor& tensor) {
  return Tensor(tensor);
}

GeTensorPtr TensorAdapter::Tensor2GeTensor(const Tensor& tensor) {
  return AsGeTensorPtr(tensor.Clone());
}

Tensor TensorAdapter::GeTensor2Tensor(const ConstGeTensorPtr& tensor) {
  return tensor ? Tensor(tensor->Clone()) : Tensor();
}

GeTensorDesc TensorAdapter::TensorDesc2GeTensorDesc(const TensorDesc& desc) {
  return GeTensorDesc::From(desc);
}

TensorDesc TensorAdapter::GeTensorDesc2TensorDesc(const GeTensorDesc& desc) {
  return TensorDesc::From(desc);
}

}  // namespace ge
