#ifndef GEARSHIFT_API_CORE_TENSORS_H_
#define GEARSHIFT_API_CORE_TENSORS_H_

#include <cstdint>

#include "base/status.h"
#include "base/thread_pool.h"
#include "formats/tensor_conversion.h"
#include "graph/ge_tensor.h"

namespace ge::api {

// Runs `conversion` on threads of its own; 0 means one for each physical core.
// `target` must fit its result, and may overlap `source`.
absl::Status ConvertInto(const TensorConversion& conversion,
                         const GeTensor& source, GeTensor& target,
                         int64_t threads);

// The same into a new tensor.
absl::StatusOr<GeTensor> Convert(const TensorConversion& conversion,
                                 const GeTensor& source, int64_t threads);

// Converts to the format and the type that `target` names, and gives it the
// result's origin and size. It works on `pool`, or on this thread if that is
// null. Recent plans are kept, so that a repeated call allocates nothing.
absl::Status ConvertInto(const GeTensor& source, GeTensor& target,
                         ThreadPool* pool);

// Sets the size in the descriptor to that of the data.
void SetSizeFromData(GeTensor& tensor);

// Fails unless `tensor` is a readable one of strings.
absl::Status CheckHoldsStrings(const GeTensor& tensor);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_TENSORS_H_
