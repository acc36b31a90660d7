#include "engine/cuda/queue.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "engine/cuda/commands.h"

namespace ge::cuda {
namespace {

// A copy goes in pieces, so that the bus moves one while the host fills the
// next, and pinned memory stays bounded. Both sizes are estimates that were not
// timed on a GPU. A piece takes about 0.2 ms at 10 GB/s, which should dwarf the
// cost of queuing it.
constexpr int64_t kPieceBytes = 2 << 20;
constexpr int64_t kMaxStagingBytes = 64 << 20;

std::atomic<pid_t> owner = 0;

}  // namespace

void ClaimProcess() { owner = getpid(); }

absl::Status CheckNotForked() {
  if (owner == 0 || owner == getpid()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "CUDA cannot be used in a process forked from one that has used it; fork "
      "before compiling for CUDA, or start the process anew (\"spawn\")");
}

absl::StatusOr<std::unique_ptr<Queue>> Queue::Create(
    std::shared_ptr<Runtime> runtime, Device device) {
  GE_RETURN_IF_ERROR(CheckNotForked());
  std::unique_ptr<Queue> queue(new Queue);
  GE_ASSIGN_OR_RETURN(queue->stream_, runtime->CreateStream());
  GE_ASSIGN_OR_RETURN(queue->fault_word_,
                      runtime->AllocatePinned(sizeof(int32_t)));
  std::memset(queue->fault_word(), 0, sizeof(int32_t));
  queue->runtime_ = std::move(runtime);
  queue->device_ = device;
  return queue;
}

absl::Status Queue::Begin(void* stream) {
  GE_RETURN_IF_ERROR(CheckNotForked());
  arrivals_.clear();  // A failed run may have left some.
  return stream_->SwitchTo(stream);
}

absl::StatusOr<Buffer> Queue::Allocate(int64_t bytes) {
  GE_ASSIGN_OR_RETURN(const Memory memory, runtime_->Allocate(bytes));
  return Buffer::Share(memory.get(), bytes, memory, device_);
}

absl::StatusOr<uint8_t*> Queue::Arena(int64_t bytes) {
  if (bytes > arena_.bytes) {
    arena_ = {};  // First, since both may not fit.
    GE_ASSIGN_OR_RETURN(arena_.memory, runtime_->Allocate(bytes));
    arena_.bytes = bytes;
  }
  return arena_.memory.get();
}

absl::StatusOr<uint8_t*> Queue::ReserveStaging(int64_t bytes) {
  bytes = RoundUp(bytes, kBlockAlignment);
  if (staged_ + bytes > staging_.bytes) {
    const int64_t wanted = std::min(2 * (staged_ + bytes), kMaxStagingBytes);
    GE_RETURN_IF_ERROR(Synchronize());
    if (wanted > staging_.bytes) {
      staging_ = {};
      GE_ASSIGN_OR_RETURN(staging_.memory, runtime_->AllocatePinned(wanted));
      staging_.bytes = wanted;
    }
  }
  return staging_.memory.get() + std::exchange(staged_, staged_ + bytes);
}

absl::Status Queue::CopyIn(const uint8_t* host, uint8_t* device,
                           int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kPieceBytes) {
    const int64_t piece = std::min(kPieceBytes, bytes - done);
    GE_ASSIGN_OR_RETURN(uint8_t* const staged, ReserveStaging(piece));
    std::memcpy(staged, host + done, piece);
    GE_RETURN_IF_ERROR(stream_->Copy(device + done, staged, piece));
  }
  return stream_->Mark();
}

absl::Status Queue::CopyOut(const uint8_t* device, uint8_t* host,
                            int64_t bytes) {
  for (int64_t done = 0; done < bytes; done += kPieceBytes) {
    const int64_t piece = std::min(kPieceBytes, bytes - done);
    GE_ASSIGN_OR_RETURN(uint8_t* const staged, ReserveStaging(piece));
    GE_RETURN_IF_ERROR(stream_->Copy(staged, device + done, piece));
    arrivals_.push_back({staged, host + done, piece});
  }
  return stream_->Mark();
}

absl::Status Queue::Synchronize() {
  const absl::Status status = stream_->Synchronize();
  for (const auto& [staged, host, bytes] : arrivals_) {
    if (status.ok()) std::memcpy(host, staged, bytes);
  }
  arrivals_.clear();
  GE_RETURN_IF_ERROR(status);
  staged_ = 0;
  auto* fault = reinterpret_cast<int32_t*>(fault_word());
  if (std::exchange(*fault, 0) == kIndexOutOfRange) {
    return InvalidArgument("an index of a gather is out of range");
  }
  return absl::OkStatus();
}

}  // namespace ge::cuda
