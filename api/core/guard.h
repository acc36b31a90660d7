#ifndef GEARSHIFT_API_CORE_GUARD_H_
#define GEARSHIFT_API_CORE_GUARD_H_

#include <exception>
#include <new>

#include "base/floating_point.h"
#include "base/status.h"

namespace ge::api {

// What `body` returns, a Status or a StatusOr, or the exception that it throws
// as an error. It runs apart from the caller's floating-point state.
template <typename Body>
auto Guarded(const Body& body) noexcept -> decltype(body()) {
  // Without a message, a status needs no memory.
  constexpr absl::StatusCode kNoMemory = absl::StatusCode::kResourceExhausted;
  const DefaultFloatingPoint arithmetic;
  try {
    try {
      return body();
    } catch (const std::bad_alloc&) {
      return absl::Status(kNoMemory, "out of memory");
    } catch (const std::exception& error) {
      return absl::InternalError(error.what());
    }
  } catch (...) {
    return absl::Status(kNoMemory, "");
  }
}

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_GUARD_H_
