#include "graph/buffer.h"

#include <cstring>
#include <memory>
#include <new>
#include <utility>

#include "base/memory.h"
#include "base/memory_limit.h"

namespace ge {

Buffer Buffer::CopyFrom(const uint8_t* data, size_t size) {
  if (data == nullptr || size == 0) return {};
  // An exception could not name the limit.
  const MemoryLimit none(0, "");
  const auto memory = AllocateAligned(size);
  if (!memory.ok()) throw std::bad_alloc();
  std::memcpy(memory->get(), data, size);
  return Share(memory->get(), size, *memory);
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

}  // namespace ge
