#ifndef GEARSHIFT_ADAPTERS_TENSOR_DLPACK_H_
#define GEARSHIFT_ADAPTERS_TENSOR_DLPACK_H_

#include <dlpack/dlpack.h>  // IWYU pragma: export

#include <cstdint>

#include "base/status.h"
#include "graph/ge_tensor.h"

// What DLPack 1.0 added, for older headers.
#ifndef DLPACK_MAJOR_VERSION
extern "C" {
struct DLPackVersion {
  uint32_t major;
  uint32_t minor;
};
struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  uint64_t flags;
  DLTensor dl_tensor;
};
}
#endif

namespace ge {

// An ND tensor on the same memory, whose deleter runs when the last handle
// goes. Host memory that is strided or misaligned is copied instead, and
// released at once. After a failure the caller still owns `managed`. The result
// is read-only if it is flagged so, or is a copy, since what is written there
// would not reach the producer.
absl::StatusOr<GeTensor> FromDlpack(DLManagedTensor* managed);
absl::StatusOr<GeTensor> FromDlpack(DLManagedTensorVersioned* managed);

// A view of the stored array, which keeps the data alive until its deleter
// runs. Only the versioned form can hold types narrower than a byte, and tell
// that the data is read-only. The other form gets a copy of such data.
absl::StatusOr<DLManagedTensor*> ToDlpack(const GeTensor& tensor);
absl::StatusOr<DLManagedTensorVersioned*> ToVersionedDlpack(
    const GeTensor& tensor);

// Says that the elements are of `type`, which must take as many bytes.
absl::Status SetDlpackType(DLManagedTensor* managed, DataType type);
absl::Status SetDlpackType(DLManagedTensorVersioned* managed, DataType type);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_DLPACK_H_
