#ifndef GEARSHIFT_BASE_STATUS_H_
#define GEARSHIFT_BASE_STATUS_H_

#include <string_view>
#include <utility>

#include "absl/status/status.h"    // IWYU pragma: export
#include "absl/status/statusor.h"  // IWYU pragma: export
#include "base/strings.h"          // IWYU pragma: export

namespace ge {

// Errors whose message is the concatenation of `pieces`. A message says where,
// what was expected and what arrived.
template <typename... Pieces>
[[gnu::cold]] absl::Status InvalidArgument(const Pieces&... pieces) {
  return absl::InvalidArgumentError(StrCat(pieces...));
}
// Valid input that Gearshift does not support.
template <typename... Pieces>
[[gnu::cold]] absl::Status Unimplemented(const Pieces&... pieces) {
  return absl::UnimplementedError(StrCat(pieces...));
}
template <typename... Pieces>
[[gnu::cold]] absl::Status NotFound(const Pieces&... pieces) {
  return absl::NotFoundError(StrCat(pieces...));
}
// A cut or damaged file.
template <typename... Pieces>
[[gnu::cold]] absl::Status DataLoss(const Pieces&... pieces) {
  return absl::DataLossError(StrCat(pieces...));
}
// Out of memory, or past one of the limits.
template <typename... Pieces>
[[gnu::cold]] absl::Status ResourceExhausted(const Pieces&... pieces) {
  return absl::ResourceExhaustedError(StrCat(pieces...));
}
// A fault of ours.
template <typename... Pieces>
[[gnu::cold]] absl::Status Internal(const Pieces&... pieces) {
  return absl::InternalError(StrCat(pieces...));
}

// Puts "context: " before the message of an error; leaves OK alone.
absl::Status WithContext(const absl::Status& status, std::string_view context);

// "context: " and the description of the current errno.
absl::Status ErrnoStatus(std::string_view context);

}  // namespace ge

#define GE_RETURN_IF_ERROR(expression)                          \
  do {                                                          \
    if (absl::Status ge_status = (expression); !ge_status.ok()) \
      return ge_status;                                         \
  } while (false)

// GE_ASSIGN_OR_RETURN(const int64_t size, ComputeSize());
#define GE_ASSIGN_OR_RETURN(target, ...) \
  GE_ASSIGN_OR_RETURN_IMPL(GE_CONCAT(ge_result_, __LINE__), target, __VA_ARGS__)

#define GE_ASSIGN_OR_RETURN_IMPL(result, target, ...) \
  auto result = (__VA_ARGS__);                        \
  if (!result.ok()) return result.status();           \
  target = *std::move(result)
#define GE_CONCAT(a, b) GE_CONCAT_IMPL(a, b)
#define GE_CONCAT_IMPL(a, b) a##b

#endif  // GEARSHIFT_BASE_STATUS_H_
