#include "adapters/tensor/sharing_budget.h"

namespace ge {

absl::Status SharingBudget::Charge(const FileBytes& tensor) {
  constexpr int64_t kMaxSharing = 4;
  if (!tensor.file) return absl::OkStatus();
  if (files_.insert(tensor.file).second) {
    bytes_left_ += kMaxSharing * std::ssize(tensor.file->bytes());
  }
  bytes_left_ -= std::ssize(tensor.bytes);
  if (bytes_left_ >= 0) return absl::OkStatus();
  return ResourceExhausted("too many tensors share the same bytes of a file");
}

}  // namespace ge
