#ifndef GEARSHIFT_ENGINE_CUDA_QUEUE_H_
#define GEARSHIFT_ENGINE_CUDA_QUEUE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/cuda/runtime.h"
#include "engine/kernel/executor.h"

namespace ge::cuda {

// A child that is forked from a process that has used CUDA cannot use the
// driver. The first function records the process, and the second detects such a
// child.
void ClaimProcess();
absl::Status CheckNotForked();

// A session's stream, its arena, and the pinned memory that copies go through.
class Queue final : public engine::Queue {
 public:
  static absl::StatusOr<std::unique_ptr<Queue>> Create(
      std::shared_ptr<Runtime> runtime, Device device);

  absl::Status Begin(void* stream) override;
  absl::StatusOr<Buffer> Allocate(int64_t bytes) override;
  absl::Status CopyIn(const uint8_t* host, uint8_t* device,
                      int64_t bytes) override;
  absl::Status CopyOut(const uint8_t* device, uint8_t* host,
                       int64_t bytes) override;
  absl::Status Synchronize() override;

  Stream& stream() { return *stream_; }
  // Returns an arena of at least `bytes`. Earlier results become invalid.
  absl::StatusOr<uint8_t*> Arena(int64_t bytes);
  // An int32 that kernels write a fault to, and that Synchronize() reports.
  uint8_t* fault_word() const { return fault_word_.get(); }

 private:
  struct Block {
    Memory memory;
    int64_t bytes = 0;
  };
  // A queued copy from the device to staging memory. Synchronize() moves the
  // bytes on to `host`.
  struct Arrival {
    const uint8_t* staged;
    uint8_t* host;
    int64_t bytes;
  };

  Queue() = default;
  // Returns staging memory that stays reserved until the next Synchronize().
  absl::StatusOr<uint8_t*> ReserveStaging(int64_t bytes);

  std::shared_ptr<Runtime> runtime_;
  Device device_;
  std::unique_ptr<Stream> stream_;
  Memory fault_word_;
  Block arena_;
  Block staging_;
  int64_t staged_ = 0;
  std::vector<Arrival> arrivals_;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_QUEUE_H_
