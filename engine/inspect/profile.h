#ifndef GEARSHIFT_ENGINE_INSPECT_PROFILE_H_
#define GEARSHIFT_ENGINE_INSPECT_PROFILE_H_

#include <cstdint>
#include <vector>

#include "base/status.h"
#include "engine/compile/session.h"
#include "engine/inspect/steps.h"

namespace ge::engine {

// Where the time of a run goes.
struct Profile {
  // A step in the body of a loop adds up all its calls.
  struct Entry {
    StepInfo info;
    ir::Types results;  // Of its first call.
    int64_t calls = 0;
    double seconds = 0;
    double flops = 0;
    int64_t bytes = 0;  // Read and written. A view moves none.
  };
  // One call of a step. Time that the observer takes is left out.
  struct Event {
    size_t step;
    double start_seconds;
    double seconds;
  };

  // In the order of their first calls, each with its median time over the runs.
  std::vector<Entry> steps;
  std::vector<Event> events;  // Those of the last run.
};

// Observes `runs` runs, at least one, of a session that is already warm.
absl::StatusOr<Profile> ProfileRuns(Session& session, ir::Arguments inputs,
                                    int64_t runs);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_INSPECT_PROFILE_H_
