#ifndef GEARSHIFT_ADAPTERS_RESUME_IMPORT_H_
#define GEARSHIFT_ADAPTERS_RESUME_IMPORT_H_

#include "base/status.h"
#include "graph/graph.h"

namespace ge {

// If a saved graph has Opaque nodes whose operator has become known, as by
// registering an op, hands all its Opaque nodes back to their bridges and
// infers the types after them afresh. Gives any other graph as it is. `graph`
// has passed Verify().
absl::StatusOr<ir::Graph> ResumeImport(ir::Graph graph);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_RESUME_IMPORT_H_
