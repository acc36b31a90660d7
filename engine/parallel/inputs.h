#ifndef GEARSHIFT_ENGINE_PARALLEL_INPUTS_H_
#define GEARSHIFT_ENGINE_PARALLEL_INPUTS_H_

#include <vector>

#include "engine/parallel/group.h"
#include "graph/datum.h"
#include "graph/graph.h"

namespace ge::parallel {

// One rank's inputs, and the rows of the whole batch if there is one.
struct Hand {
  ir::Data inputs;
  int64_t batch = 0;
};

// Brings rank 0's inputs to the ranks: to each its rows of those that are
// split, and all of the others.
struct InputDealer {
  // On rank 0: the inputs, held to the signature and in their logical form.
  // Those that were left out stay so.
  absl::StatusOr<ir::Data> Check(ir::Arguments inputs) const;

  // On every rank. Rank 0 passes what Check() gave, and gets views of it.
  absl::StatusOr<Hand> Deal(const ir::Data& checked) const;

  Group& group;
  const ir::Graph& signature;
  const std::vector<bool>& split;  // By input.
};

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_INPUTS_H_
