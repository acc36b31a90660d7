#include "graph/tensor.h"

#include <memory>
#include <utility>
#include <vector>

namespace ge {

Tensor::Tensor(const TensorDesc& desc) : tensor_(GeTensorDesc::From(desc)) {}

Tensor::Tensor(const TensorDesc& desc, const std::vector<uint8_t>& data)
    : tensor_(GeTensorDesc::From(desc), data) {}

Tensor::Tensor(const TensorDesc& desc, const uint8_t* data, size_t size)
    : tensor_(GeTensorDesc::From(desc), data, size) {}

Tensor Tensor::Borrow(const TensorDesc& desc, void* data, size_t size,
                      Device device) {
  return Adopt(desc, data, size, nullptr, device);
}

Tensor Tensor::Adopt(const TensorDesc& desc, void* data, size_t size,
                     Buffer::Deleter deleter, Device device) {
  Buffer buffer = Buffer::Adopt(static_cast<uint8_t*>(data), size,
                                std::move(deleter), device);
  return Tensor(
      GeTensor::FromBuffer(GeTensorDesc::From(desc), std::move(buffer)));
}

TensorDesc Tensor::GetTensorDesc() const {
  return TensorDesc::From(tensor_.GetTensorDesc());
}

graphStatus Tensor::SetTensorDesc(const TensorDesc& desc) {
  return tensor_.SetTensorDesc(GeTensorDesc::From(desc));
}

graphStatus Tensor::SetData(const std::vector<uint8_t>& data) {
  return tensor_.SetData(data);
}

graphStatus Tensor::SetData(const uint8_t* data, size_t size) {
  return tensor_.SetData(data, size);
}

graphStatus Tensor::SetData(uint8_t* data, size_t size,
                            const DeleteFunc& deleter) {
  return tensor_.SetData(data, size, deleter);
}

std::unique_ptr<uint8_t[], Tensor::DeleteFunc> Tensor::ResetData() {
  if (GetData() == nullptr) return nullptr;
  // Only a call of the deleter lets go, so the pointer may be released.
  auto* held = new Buffer(tensor_.GetData());
  tensor_.ClearData();
  return {held->data(), [held](uint8_t* /*data*/) { delete held; }};
}

graphStatus Tensor::IsValid() const {
  const GeShape shape = tensor_.GetTensorDesc().GetShape();
  const int size = GetSizeByDataType(tensor_.GetTensorDesc().GetDataType());
  if (size < 0 || shape.IsUnknownShape()) return GRAPH_SUCCESS;
  if (shape.IsScalar() && GetSize() == 0) return GRAPH_SUCCESS;
  const int64_t count = shape.GetElementCount();
  const bool fits = count >= 0 && std::cmp_less_equal(count, GetSize() / size);
  return fits ? GRAPH_SUCCESS : GRAPH_FAILED;
}

Tensor Tensor::Clone() const { return Tensor(tensor_.Clone()); }

}  // namespace ge
