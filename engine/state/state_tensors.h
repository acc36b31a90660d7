#ifndef GEARSHIFT_ENGINE_STATE_STATE_TENSORS_H_
#define GEARSHIFT_ENGINE_STATE_STATE_TENSORS_H_

#include <cstdint>
#include <string>

#include "engine/state/state_layout.h"
#include "graph/datum.h"

namespace ge::engine {

// Zeros, or an empty cache. A buffer has `capacity` rows. Any other free extent
// that none of the graph's `inputs` gives is the batch.
absl::StatusOr<GeTensor> InitialState(const ir::Graph& graph,
                                      const StateSlot& slot,
                                      ir::Arguments inputs, int64_t batch,
                                      int64_t capacity);

absl::StatusOr<ir::Datum> FirstRows(const ir::Datum& cache, int64_t axis,
                                    int64_t count);

// Refuses what does not have the slot's type. `name` is for the message.
absl::Status CheckState(const StateSlot& slot, const ir::Datum& given,
                        const std::string& name);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_STATE_TENSORS_H_
