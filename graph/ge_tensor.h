#ifndef GEARSHIFT_GRAPH_GE_TENSOR_H_
#define GEARSHIFT_GRAPH_GE_TENSOR_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "graph/buffer.h"
#include "graph/tensor_desc.h"
#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v1 {

// A handle on a descriptor and its data. A copy is a second handle on the same
// two, so a change through one shows through all; Clone() shares nothing.
// Changes need the caller's own locking. The byte count is not compared with
// the descriptor here, but by whatever reads the data.
class GE_EXPORT GeTensor {
 public:
  GeTensor();
  explicit GeTensor(GeTensorDesc desc);
  // These two copy the bytes.
  GeTensor(GeTensorDesc desc, const std::vector<uint8_t>& data);
  GeTensor(GeTensorDesc desc, const uint8_t* data, size_t size);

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
  // nothing, when memory runs out or a non-empty `data` is null.
  graphStatus SetData(const std::vector<uint8_t>& data);
  graphStatus SetData(const uint8_t* data, size_t size);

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

}  // namespace v1
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_GE_TENSOR_H_
