#ifndef GEARSHIFT_ENGINE_CUDA_MODULE_CHECK_H_
#define GEARSHIFT_ENGINE_CUDA_MODULE_CHECK_H_

#include <string>

#include "absl/strings/str_cat.h"
#include "base/status.h"  // Only for its macros: a module links no core code.

// Turns the results of NVIDIA's calls into statuses. Each library's header here
// has a Check() for its own type, whose error names the call.
namespace ge::cuda {

inline absl::Status Failure(absl::StatusCode code, const char* call,
                            const std::string& reason) {
  return {code, absl::StrCat(call, " failed: ", reason)};
}

#define GE_CUDA_CALL(function, ...) \
  GE_RETURN_IF_ERROR(Check(function(__VA_ARGS__), #function))

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_MODULE_CHECK_H_
