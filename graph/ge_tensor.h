#ifndef GEARSHIFT_GRAPH_GE_TENSOR_H_
#define GEARSHIFT_GRAPH_GE_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "graph/buffer.h"
#include "graph/tensor_desc.h"
#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// A handle on a descriptor and its data. A copy is a second handle on the same
// two, so a change through one shows through all; Clone() shares nothing.
// Changes need the caller's own locking. The byte count is not compared with
// the descriptor here, but by whatever reads the data.
class GE_EXPORT GeTensor {
 public:
  GeTensor();
  explicit GeTensor(GeTensorDesc desc);
  // These three copy the bytes. Overloads for a Buffer are templates so that a
  // list in braces still means a vector.
  GeTensor(GeTensorDesc desc, const std::vector<uint8_t>& data);
  GeTensor(GeTensorDesc desc, const uint8_t* data, size_t size);
  template <typename = void>
  GeTensor(GeTensorDesc desc, const Buffer& data)
      : GeTensor(FromBuffer(std::move(desc), data).Clone()) {}

  // No move operations: a handle that was moved from stays usable.
  GeTensor(const GeTensor&) = default;
  GeTensor& operator=(const GeTensor&) = default;

  // Shares `data`, which Buffer's factories can borrow or adopt.
  static GeTensor FromBuffer(GeTensorDesc desc, Buffer data);

  const GeTensorDesc& GetTensorDesc() const { return state_->desc; }
  GeTensorDesc& MutableTensorDesc() { return state_->desc; }
  graphStatus SetTensorDesc(const GeTensorDesc& desc);

  const Buffer& GetData() const { return state_->data; }
  Buffer& MutableData() { return state_->data; }
  // These replace the data with a copy of the bytes. They fail, and change
  // nothing, when memory runs out, or a non-empty `data` is null or on a
  // device.
  graphStatus SetData(const std::vector<uint8_t>& data);
  graphStatus SetData(const uint8_t* data, size_t size);
  template <typename = void>
  graphStatus SetData(const Buffer& data) {
    const bool is_on_host = data.GetDevice().kind == Device::kHost;
    return SetData(is_on_host ? data.data() : nullptr, data.size());
  }
  // Takes over host memory, as Buffer::Adopt() does, without a copy.
  graphStatus SetData(uint8_t* data, size_t size,
                      const Buffer::Deleter& deleter);
  void ClearData() { state_->data = Buffer(); }

  // Memory on a device is out of reach here: its clone has no data.
  GeTensor Clone() const;

 private:
  struct State {
    GeTensorDesc desc;
    Buffer data;
  };
  std::shared_ptr<State> state_;
};

using GeTensorPtr = std::shared_ptr<GeTensor>;
using ConstGeTensorPtr = std::shared_ptr<const GeTensor>;

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_GE_TENSOR_H_
