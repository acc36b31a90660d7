#ifndef GEARSHIFT_ENGINE_STATE_DEVICE_MEMORY_H_
#define GEARSHIFT_ENGINE_STATE_DEVICE_MEMORY_H_

#include <cstdint>
#include <memory>

#include "engine/compile/model.h"
#include "engine/kernel/executor.h"

namespace ge::engine {

// Equally spaced runs of bytes, in the memory of the host or of a device.
struct ByteRuns {
  const uint8_t* first;
  int64_t pitch;
  bool on_device;
};

// Reaches the state that a session keeps on its model's device. Each call is
// complete when it returns, and no run of the session may be in progress.
class DeviceMemory {
 public:
  // Null unless the model has work on a device that KeepsState(). The model
  // must outlive the result.
  static std::unique_ptr<DeviceMemory> Of(const Model& model);

  absl::StatusOr<Buffer> Allocate(int64_t bytes);
  // Copies `count` runs of `bytes`. At least one side is on the device.
  absl::Status Copy(ByteRuns from, ByteRuns to, int64_t count, int64_t bytes);
  // A copy on the host of a tensor that is on the device.
  absl::StatusOr<GeTensor> Download(const GeTensor& tensor);

 private:
  explicit DeviceMemory(const Executor& executor) : executor_(executor) {}
  absl::StatusOr<Queue*> OpenQueue();

  const Executor& executor_;
  std::unique_ptr<Queue> queue_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_DEVICE_MEMORY_H_
