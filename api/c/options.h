#ifndef GEARSHIFT_API_C_OPTIONS_H_
#define GEARSHIFT_API_C_OPTIONS_H_

#include "base/status.h"
#include "gearshift/c_api.h"
#include "gearshift/gearshift.h"

struct GsWorkerPool {
  ge::WorkerPool pool;
};

namespace ge::api {

// Null gives the defaults. So do the fields that an older header lacked.
absl::StatusOr<CompileOptions> ReadCompileOptions(
    const GsCompileOptions* given);

}  // namespace ge::api

#endif  // GEARSHIFT_API_C_OPTIONS_H_
