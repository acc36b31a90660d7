#include "adapters/tensor/sharing_budget.h"

namespace ge {

absl::Status SharingBudget::Charge(const FileBytes& tensor) {
  constexpr int64_t kMaxSharing = 4;
  if (files_.insert(tensor.file_identity()).second) {
    bytes_left_ += kMaxSharing * static_cast<int64_t>(tensor.file_size());
  }
  bytes_left_ -= static_cast<int64_t>(tensor.size());
  if (bytes_left_ >= 0) return absl::OkStatus();
  return ResourceExhausted("too many tensors share the same bytes of a file");
}

}  // namespace ge
