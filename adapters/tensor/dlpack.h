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
// released at once. After a failure the caller still owns `managed`. Memory
// that is flagged read-only must not be written through the result.
absl::StatusOr<GeTensor> FromDlpack(DLManagedTensor* managed);
absl::StatusOr<GeTensor> FromDlpack(DLManagedTensorVersioned* managed);

// A view of the stored array, which keeps the data alive until its deleter
// runs. Only the versioned form can hold types narrower than a byte.
absl::StatusOr<DLManagedTensor*> ToDlpack(const GeTensor& tensor);
absl::StatusOr<DLManagedTensorVersioned*> ToVersionedDlpack(
    const GeTensor& tensor, bool read_only = false);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_DLPACK_H_
