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

// The device may be writing it.
std::atomic_ref<int32_t> PendingFault(uint8_t* word) {
  return std::atomic_ref(*reinterpret_cast<int32_t*>(word));
}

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
  queue->libraries_ = runtime->CreateLibraries();
  GE_ASSIGN_OR_RETURN(queue->own_stream_,
                      runtime->CreateStream(/*blocking=*/true));
  GE_ASSIGN_OR_RETURN(queue->recorder_,
                      runtime->CreateStream(/*blocking=*/false));
  GE_ASSIGN_OR_RETURN(queue->queued_, runtime->CreateEvent());
  queue->lender_ = std::make_shared<Lender>(runtime, queue->queued_);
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
  earlier_run_may_fault_ |= may_fault_ || !captured_memory_.empty();
  if (PendingFault(fault_word()) != 0) GE_RETURN_IF_ERROR(Synchronize());
  bool is_captured = false;
  if (stream == nullptr) {
    stream = own_stream_.get();
  } else {
    GE_ASSIGN_OR_RETURN(is_captured, runtime_->IsCapturing(stream));
  }
  // A stream that is being captured may not wait for what came before.
  GE_RETURN_IF_ERROR(is_captured ? Synchronize()
                                 : runtime_->WaitForEvent(stream, queued_));
  stream_ = stream;
  is_captured_ = is_captured;
  return absl::OkStatus();
}

absl::Status Queue::End() {
  Stream stream = std::exchange(stream_, nullptr);
  if (std::exchange(is_captured_, false) || stream == nullptr) {
    return absl::OkStatus();
  }
  return runtime_->RecordEvent(stream, queued_);
}

absl::StatusOr<Buffer> Queue::Allocate(int64_t bytes) {
  GE_ASSIGN_OR_RETURN(const Memory memory, runtime_->Allocate(bytes));
  return Buffer::Adopt(
      memory.get(), bytes,
      [memory, lender = lender_](uint8_t* block) { lender->Forget(block); },
      device_);
}

absl::StatusOr<Buffer> Queue::Lend(const Buffer& block) {
  if (is_captured_) return block;
  return lender_->Lend(block, CallersStream());
}

void Queue::NoteWrite(const Buffer& target) {
  lender_->NoteWrite(target.data());
}

absl::StatusOr<bool> Queue::Reclaim(const Buffer& block) {
  return lender_->Reclaim(block.data(), stream_, CallersStream());
}

absl::StatusOr<uint8_t*> Queue::Arena(int64_t bytes) {
  // The caller may replay its graph at any time, also beside our own runs.
  if (is_captured_) {
    GE_ASSIGN_OR_RETURN(Memory own,
                        runtime_->Allocate(std::max<int64_t>(bytes, 1)));
    return captured_memory_.emplace_back(std::move(own)).get();
  }
  if (bytes > arena_.bytes) {
    arena_ = {};  // First, since both may not fit.
    GE_ASSIGN_OR_RETURN(arena_.memory, runtime_->Allocate(bytes));
    arena_.bytes = bytes;
  }
  return arena_.memory.get();
}

absl::StatusOr<Recording> Queue::Record(
    absl::FunctionRef<absl::Status(Stream)> work) {
  GE_RETURN_IF_ERROR(runtime_->BeginCapture(recorder_.get()));
  const absl::Status status = work(recorder_.get());
  absl::StatusOr<Recording> recording = runtime_->EndCapture(recorder_.get());
  GE_RETURN_IF_ERROR(status);
  return recording;
}

absl::StatusOr<uint8_t*> Queue::ReserveStaging(int64_t bytes) {
  if (is_captured_) {
    GE_ASSIGN_OR_RETURN(Memory own, runtime_->AllocatePinned(bytes));
    return captured_memory_.emplace_back(std::move(own)).get();
  }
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
    GE_RETURN_IF_ERROR(runtime_->Copy(stream_, device + done, staged, piece));
  }
  return absl::OkStatus();
}

absl::Status Queue::CopyOut(const uint8_t* device, uint8_t* host,
                            int64_t bytes) {
  if (is_captured_) {
    return absl::FailedPreconditionError(
        "the host cannot read a value while the stream is being captured; keep "
        "the outputs on the device, and pin every node to it");
  }
  for (int64_t done = 0; done < bytes; done += kPieceBytes) {
    const int64_t piece = std::min(kPieceBytes, bytes - done);
    GE_ASSIGN_OR_RETURN(uint8_t* const staged, ReserveStaging(piece));
    GE_RETURN_IF_ERROR(runtime_->Copy(stream_, staged, device + done, piece));
    arrivals_.push_back({staged, host + done, piece});
  }
  return absl::OkStatus();
}

absl::Status Queue::CopyWithin(const uint8_t* from, uint8_t* to,
                               int64_t bytes) {
  return runtime_->Copy(stream_, to, from, bytes);
}

absl::Status Queue::Synchronize() {
  GE_RETURN_IF_ERROR(CheckNotForked());
  // Begin() has waited, and nothing has been queued to run since.
  if (is_captured_) return absl::OkStatus();
  absl::Status status;
  if (stream_ != nullptr) status = runtime_->RecordEvent(stream_, queued_);
  status.Update(runtime_->SynchronizeEvent(queued_));
  for (const auto& [staged, host, bytes] : arrivals_) {
    if (status.ok()) std::memcpy(host, staged, bytes);
  }
  arrivals_.clear();
  GE_RETURN_IF_ERROR(status);
  staged_ = 0;
  return TakeFault();
}

int64_t Queue::FaultCode(const std::string& message) {
  const int64_t index =
      std::ranges::find(fault_messages_, message) - fault_messages_.begin();
  if (index == std::ssize(fault_messages_)) fault_messages_.push_back(message);
  return index + 1;
}

absl::Status Queue::TakeFault() {
  const bool may_be_earlier = std::exchange(earlier_run_may_fault_, false);
  may_fault_ = false;
  const int32_t code = PendingFault(fault_word()).exchange(0);
  if (code == 0) return absl::OkStatus();
  const std::string& message = fault_messages_[code - 1];
  if (!may_be_earlier) return InvalidArgument(message);
  return absl::FailedPreconditionError(
      StrCat(message, ", in this run or in an earlier one that did not wait"));
}

}  // namespace ge::cuda
