#include "engine/state/device_memory.h"

#include "engine/compile/placement/placement.h"
#include "engine/compile/unplaced_graph.h"

namespace ge::engine {

std::unique_ptr<DeviceMemory> DeviceMemory::Of(const Model& model) {
  const Placement& placement = model.placement();
  if (!placement.has_partitions() || !DeviceKeepsState(placement))
    return nullptr;
  return std::unique_ptr<DeviceMemory>(
      new DeviceMemory(*placement.preferred()->executor));
}

absl::StatusOr<Queue*> DeviceMemory::OpenQueue() {
  if (!queue_) {
    GE_ASSIGN_OR_RETURN(queue_, executor_.CreateQueue());
  }
  return queue_.get();
}

absl::StatusOr<Buffer> DeviceMemory::Allocate(int64_t bytes) {
  if (bytes == 0) return Buffer::Borrow(nullptr, 0, executor_.device());
  GE_ASSIGN_OR_RETURN(Queue* const queue, OpenQueue());
  return queue->Allocate(bytes);
}

absl::Status DeviceMemory::Copy(ByteRuns from, ByteRuns to, int64_t count,
                                int64_t bytes) {
  if (count == 0 || bytes == 0) return absl::OkStatus();
  GE_ASSIGN_OR_RETURN(Queue* const queue, OpenQueue());
  const auto copy = !from.on_device ? &Queue::CopyIn
                    : to.on_device  ? &Queue::CopyWithin
                                    : &Queue::CopyOut;
  absl::Status status = queue->Begin(/*stream=*/nullptr);
  for (int64_t i = 0; i < count && status.ok(); ++i) {
    status =
        (queue->*copy)(from.first + i * from.pitch,
                       const_cast<uint8_t*>(to.first) + i * to.pitch, bytes);
  }
  status.Update(queue->End());
  status.Update(queue->Synchronize());
  return status;
}

absl::StatusOr<GeTensor> DeviceMemory::Download(const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(GeTensor copy,
                      AllocateTensor(TypeOf(tensor), DimsOf(tensor)));
  GE_RETURN_IF_ERROR(Copy({tensor.GetData().data(), 0, /*on_device=*/true},
                          {copy.MutableData().data(), 0, /*on_device=*/false},
                          /*count=*/1, std::ssize(tensor.GetData())));
  return copy;
}

}  // namespace ge::engine
