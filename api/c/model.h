#ifndef GEARSHIFT_API_C_MODEL_H_
#define GEARSHIFT_API_C_MODEL_H_

#include <cstddef>

#include "api/c/border.h"
#include "api/c/info_store.h"

// What sessions and generators share.

struct GsModel {
  ge::Model model;
  ge::api::InfoStore store;
  const GsSignature* signature = nullptr;
  const GsPlacement* placement = nullptr;
  const GsMetadata* metadata = nullptr;
};

namespace ge::api {

absl::StatusOr<NamedTensors> ReadInputs(const GsInput* inputs, size_t count);
absl::StatusOr<RunOptions> ReadRunOptions(const GsRunOptions* options);

}  // namespace ge::api

#endif  // GEARSHIFT_API_C_MODEL_H_
