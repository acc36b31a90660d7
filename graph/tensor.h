#ifndef GEARSHIFT_GRAPH_TENSOR_H_
#define GEARSHIFT_GRAPH_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/buffer.h"  // IWYU pragma: export
#include "graph/ge_tensor.h"
#include "graph/shape.h"        // IWYU pragma: export
#include "graph/tensor_desc.h"  // IWYU pragma: export
#include "graph/types.h"        // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// What models take and return: the public face of a GeTensor, with the same
// rules. A copy is a second handle on the same descriptor and data.
class GE_EXPORT Tensor {
 public:
  using DeleteFunc = Buffer::Deleter;

  Tensor() = default;
  explicit Tensor(const TensorDesc& desc);
  // These two copy the bytes.
  Tensor(const TensorDesc& desc, const std::vector<uint8_t>& data);
  Tensor(const TensorDesc& desc, const uint8_t* data, size_t size);

  // Uses the caller's memory, which must outlive every handle.
  static Tensor Borrow(const TensorDesc& desc, void* data, size_t size,
                       Device device = {});
  // The same for memory that nothing may write to. It is a template so that a
  // null pointer chooses the function above.
  template <typename = void>
  static Tensor Borrow(const TensorDesc& desc, const void* data, size_t size,
                       Device device = {}) {
    Tensor tensor = Borrow(desc, const_cast<void*>(data), size, device);
    tensor.tensor_.MutableData() = tensor.tensor_.GetData().AsReadOnly();
    return tensor;
  }
  // Takes over the caller's memory; `deleter` runs when the last user goes.
  static Tensor Adopt(const TensorDesc& desc, void* data, size_t size,
                      Buffer::Deleter deleter, Device device = {});

  TensorDesc GetTensorDesc() const;
  graphStatus SetTensorDesc(const TensorDesc& desc);

  const uint8_t* GetData() const { return tensor_.GetData().GetData(); }
  uint8_t* GetData() { return tensor_.MutableData().GetData(); }
  // Bytes of data.
  size_t GetSize() const { return tensor_.GetData().GetSize(); }
  Device GetDevice() const { return tensor_.GetData().GetDevice(); }
  bool IsReadOnly() const { return tensor_.GetData().IsReadOnly(); }

  // These are GeTensor's.
  graphStatus SetData(const std::vector<uint8_t>& data);
  graphStatus SetData(const uint8_t* data, size_t size);
  template <typename = void>
  graphStatus SetData(const Buffer& data) {
    return tensor_.SetData(data);
  }
  graphStatus SetData(uint8_t* data, size_t size, const DeleteFunc& deleter);
  // Hands over the tensor's hold on its data, and leaves it without any.
  std::unique_ptr<uint8_t[], DeleteFunc> ResetData();

  // Fails if there are fewer bytes than the descriptor is known to need. A
  // scalar without data passes, as a tensor that was never set does.
  graphStatus IsValid() const;

  Tensor Clone() const;

 private:
  friend class TensorAdapter;
  explicit Tensor(const GeTensor& tensor) : tensor_(tensor) {}

  GeTensor tensor_;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_TENSOR_H_
