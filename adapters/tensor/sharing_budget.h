#ifndef GEARSHIFT_ADAPTERS_TENSOR_SHARING_BUDGET_H_
#define GEARSHIFT_ADAPTERS_TENSOR_SHARING_BUDGET_H_

#include <cstdint>
#include <set>

#include "base/file_bytes.h"
#include "base/limits.h"

namespace ge {

// Tensors may share the bytes of a file, but each gets a copy of its own. This
// keeps a small model from asking for copies without bound.
class SharingBudget {
 public:
  // Fails once the tensors come to far more than the files that hold them.
  // Those must stay open while the budget is in use.
  absl::Status Charge(const FileBytes& tensor);

 private:
  std::set<const void*> files_;
  int64_t bytes_left_ = kMaxExpandedBytes;
};

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_SHARING_BUDGET_H_
