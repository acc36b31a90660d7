#ifndef GEARSHIFT_ENGINE_CUDA_QUEUE_H_
#define GEARSHIFT_ENGINE_CUDA_QUEUE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/cuda/loans.h"
#include "engine/cuda/runtime.h"
#include "engine/kernel/executor.h"

namespace ge::cuda {

// A child that is forked from a process that has used CUDA cannot use the
// driver. The first function records the process, and the second detects such a
// child.
void ClaimProcess();
absl::Status CheckNotForked();

// A session's streams, its arena, and the pinned memory that copies go through.
// A caller's stream is used only during the run that names it. Afterwards an
// event stands for that run, since the stream may be gone.
class Queue final : public engine::Queue {
 public:
  static absl::StatusOr<std::unique_ptr<Queue>> Create(
      std::shared_ptr<Runtime> runtime, Device device);

  absl::Status Begin(void* stream) override;
  absl::Status End() override;
  bool is_captured() const override { return is_captured_; }
  absl::StatusOr<Buffer> Allocate(int64_t bytes) override;
  absl::StatusOr<Buffer> Lend(const Buffer& block) override;
  void NoteWrite(const Buffer& target) override;
  absl::StatusOr<bool> Reclaim(const Buffer& block) override;
  absl::Status CopyIn(const uint8_t* host, uint8_t* device,
                      int64_t bytes) override;
  absl::Status CopyOut(const uint8_t* device, uint8_t* host,
                       int64_t bytes) override;
  absl::Status CopyWithin(const uint8_t* from, uint8_t* to,
                          int64_t bytes) override;
  absl::Status Synchronize() override;

  Runtime& runtime() { return *runtime_; }
  Libraries& libraries() { return *libraries_; }
  // That of the run in progress.
  Stream stream() const { return stream_; }
  // Returns an arena of at least `bytes`. Earlier results become invalid.
  absl::StatusOr<uint8_t*> Arena(int64_t bytes);
  // Makes a CUDA graph of what `work` queues on the stream that it is given.
  absl::StatusOr<Recording> Record(
      absl::FunctionRef<absl::Status(Stream)> work);

  // A kernel fails a run by writing the code of a message to an int32. No run
  // waits for that: the next Synchronize() reports it, or else a later Begin().
  uint8_t* fault_word() const { return fault_word_.get(); }
  int64_t FaultCode(const std::string& message);
  // Call it before queuing such a kernel.
  void ExpectFaults() { may_fault_ = true; }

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
  // The stream on which the caller will use this run's outputs.
  Stream CallersStream() const {
    return stream_ == own_stream_.get() ? DefaultStream() : stream_;
  }
  // Returns staging memory that stays reserved until the next Synchronize().
  absl::StatusOr<uint8_t*> ReserveStaging(int64_t bytes);
  absl::Status TakeFault();

  std::shared_ptr<Runtime> runtime_;
  Device device_;
  std::unique_ptr<Libraries> libraries_;
  // It is a blocking one, so that it follows what callers have queued on the
  // default stream.
  OwnedStream own_stream_;
  // It is not, since nobody could then use the default stream meanwhile.
  OwnedStream recorder_;
  Event queued_;  // Follows all the work of earlier runs.
  std::shared_ptr<Lender> lender_;

  Stream stream_ = nullptr;  // Null between runs.
  bool is_captured_ = false;
  std::vector<Memory> captured_memory_;  // The caller's graphs refer to it.

  Memory fault_word_;
  std::vector<std::string> fault_messages_;  // The first has the code 1.
  bool may_fault_ = false;
  bool earlier_run_may_fault_ = false;

  Block arena_;
  Block staging_;
  int64_t staged_ = 0;
  std::vector<Arrival> arrivals_;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_QUEUE_H_
