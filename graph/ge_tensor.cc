#include "graph/ge_tensor.h"

#include <memory>
#include <new>
#include <utility>
#include <vector>

namespace ge {

GeTensor::GeTensor() : state_(std::make_shared<State>()) {}

GeTensor::GeTensor(GeTensorDesc desc) : GeTensor() {
  state_->desc = std::move(desc);
}

GeTensor::GeTensor(GeTensorDesc desc, const std::vector<uint8_t>& data)
    : GeTensor(std::move(desc), data.data(), data.size()) {}

GeTensor::GeTensor(GeTensorDesc desc, const uint8_t* data, size_t size)
    : GeTensor(std::move(desc)) {
  state_->data = Buffer::CopyFrom(data, size);
}

GeTensor GeTensor::FromBuffer(GeTensorDesc desc, Buffer data) {
  GeTensor tensor(std::move(desc));
  tensor.state_->data = std::move(data);
  return tensor;
}

graphStatus GeTensor::SetTensorDesc(const GeTensorDesc& desc) {
  state_->desc = desc;
  return GRAPH_SUCCESS;
}

graphStatus GeTensor::SetData(const std::vector<uint8_t>& data) {
  return SetData(data.data(), data.size());
}

graphStatus GeTensor::SetData(const uint8_t* data, size_t size) {
  if (data == nullptr && size != 0) return GRAPH_FAILED;
  try {
    state_->data = Buffer::CopyFrom(data, size);
  } catch (const std::bad_alloc&) {
    return GRAPH_FAILED;
  }
  return GRAPH_SUCCESS;
}

graphStatus GeTensor::SetData(uint8_t* data, size_t size,
                              const Buffer::Deleter& deleter) {
  if (data == nullptr) return SetData(nullptr, size);
  state_->data = Buffer::Adopt(data, size, deleter);
  return GRAPH_SUCCESS;
}

GeTensor GeTensor::Clone() const {
  const Buffer& data = state_->data;
  if (data.GetDevice().kind != Device::kHost) return GeTensor(state_->desc);
  return {state_->desc, data.GetData(), data.GetSize()};
}

}  // namespace ge
