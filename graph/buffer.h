#ifndef GEARSHIFT_GRAPH_BUFFER_H_
#define GEARSHIFT_GRAPH_BUFFER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Where memory lives. Only the host's may be dereferenced.
struct Device {
  enum Kind : int32_t { kHost = 0, kCuda = 1 };
  Kind kind = kHost;
  int32_t index = 0;
};

// A run of bytes. Copies share them, and keep them alive unless borrowed.
class GE_EXPORT Buffer {
 public:
  using Deleter = std::function<void(uint8_t*)>;

  Buffer() = default;
  // Host memory in which every byte is `value`. Throws as CopyFrom() does.
  explicit Buffer(size_t size, uint8_t value = 0);

  // A copy of host memory, aligned for any vector. Empty if `data` is null.
  // Throws std::bad_alloc, as a container would.
  static Buffer CopyFrom(const uint8_t* data, size_t size);
  // The caller keeps the memory alive for as long as any copy is in use.
  static Buffer Borrow(uint8_t* data, size_t size, Device device = {});
  // `deleter` is called once, when the last copy goes.
  static Buffer Adopt(uint8_t* data, size_t size, Deleter deleter,
                      Device device = {});
  // Memory that lives as long as `owner` does.
  static Buffer Share(uint8_t* data, size_t size,
                      std::shared_ptr<const void> owner, Device device = {});

  // These share the bytes: at most the first `size`, or all of them with a mark
  // that nothing may write to them.
  Buffer First(size_t size) const;
  Buffer AsReadOnly() const;

  const uint8_t* GetData() const { return data_; }
  uint8_t* GetData() { return data_; }
  size_t GetSize() const { return size_; }
  Device GetDevice() const { return device_; }
  bool IsReadOnly() const { return is_read_only_; }

  const uint8_t* data() const { return data_; }
  uint8_t* data() { return data_; }
  size_t size() const { return size_; }

 private:
  uint8_t* data_ = nullptr;
  size_t size_ = 0;
  std::shared_ptr<const void> owner_;
  Device device_;
  bool is_read_only_ = false;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_BUFFER_H_
