#ifndef GEARSHIFT_API_C_DESCRIPTORS_H_
#define GEARSHIFT_API_C_DESCRIPTORS_H_

#include "base/status.h"
#include "gearshift/c_api.h"
#include "graph/tensor_desc.h"

namespace ge::api {

absl::StatusOr<Shape> ReadShape(const GsShape& shape);
absl::StatusOr<TensorDesc> ReadDesc(const GsTensorDesc* desc);

// Fills as much of `target` as its struct_size covers.
absl::Status WriteDesc(const TensorDesc& desc, GsTensorDesc* target);

}  // namespace ge::api

#endif  // GEARSHIFT_API_C_DESCRIPTORS_H_
