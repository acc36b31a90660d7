#include "graph/buffer.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "base/memory.h"
#include "base/memory_limit.h"

namespace ge {
namespace {

Buffer UninitializedBuffer(size_t size) {
  // An exception could not name the limit.
  const MemoryLimit none(0, "");
  const auto memory = AllocateAligned(size);
  if (!memory.ok()) throw std::bad_alloc();
  return Buffer::Share(memory->get(), size, *memory);
}

}  // namespace

Buffer::Buffer(size_t size, uint8_t value) {
  if (size == 0) return;
  *this = UninitializedBuffer(size);
  std::memset(data_, value, size);
}

Buffer Buffer::CopyFrom(const uint8_t* data, size_t size) {
  if (data == nullptr || size == 0) return {};
  Buffer copy = UninitializedBuffer(size);
  std::memcpy(copy.data_, data, size);
  return copy;
}

Buffer Buffer::Borrow(uint8_t* data, size_t size, Device device) {
  return Share(data, size, nullptr, device);
}

Buffer Buffer::Adopt(uint8_t* data, size_t size, Deleter deleter,
                     Device device) {
  if (!deleter) return Borrow(data, size, device);
  return Share(data, size, std::shared_ptr<uint8_t>(data, std::move(deleter)),
               device);
}

Buffer Buffer::Share(uint8_t* data, size_t size,
                     std::shared_ptr<const void> owner, Device device) {
  Buffer buffer;
  buffer.data_ = data;
  buffer.size_ = data != nullptr ? size : 0;
  buffer.owner_ = std::move(owner);
  buffer.device_ = device;
  return buffer;
}

Buffer Buffer::First(size_t size) const {
  Buffer part = *this;
  part.size_ = std::min(size, size_);
  return part;
}

Buffer Buffer::AsReadOnly() const {
  Buffer marked = *this;
  marked.is_read_only_ = true;
  return marked;
}

}  // namespace ge
