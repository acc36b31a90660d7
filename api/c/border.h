#ifndef GEARSHIFT_API_C_BORDER_H_
#define GEARSHIFT_API_C_BORDER_H_

#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "api/c/info_store.h"
#include "api/core/guard.h"
#include "api/cpp/border.h"
#include "base/status.h"
#include "gearshift/c_api.h"
#include "gearshift/gearshift.h"

// What the files of the C API share. Each function there checks its arguments,
// converts them and calls the C++ API.

struct GsTensor {
  ge::Tensor tensor;
};

struct GsGraph {
  ge::Graph graph;
  // Made on first use, since `info` describes every node.
  mutable std::mutex info_mutex;
  mutable ge::api::InfoStore store;
  mutable std::optional<ge::GraphView> view;
  mutable const GsGraphInfo* info = nullptr;
  mutable const GsMetadata* metadata = nullptr;
};

// Returns an error that names the first of its arguments that is null.
#define GS_REQUIRE(...) \
  GE_RETURN_IF_ERROR(::ge::api::CheckNotNull(#__VA_ARGS__, {__VA_ARGS__}))

namespace ge::api {

// `names` is a list with ", " between its entries.
absl::Status CheckNotNull(const char* names,
                          std::initializer_list<const void*> pointers);

// Null for OK.
GsStatus* ToC(const absl::Status& status) noexcept;

// Runs the body of a C function, which returns an absl::Status.
template <typename Body>
GsStatus* Call(const Body& body) noexcept {
  return ToC(Guarded([&]() -> absl::Status { return body(); }));
}

// The same for a body that returns what a new handle is to hold.
template <typename Handle, typename Body>
GsStatus* Create(Handle** result, const Body& body) noexcept {
  return Call([&] {
    GS_REQUIRE(result);
    *result = nullptr;
    GE_ASSIGN_OR_RETURN(auto content, body());
    *result = new Handle{std::move(content)};
    return absl::OkStatus();
  });
}

template <typename T>
absl::StatusOr<std::span<T>> ToSpan(const char* name, T* items, size_t count) {
  if (items == nullptr && count > 0) {
    return InvalidArgument(name, " is NULL, but should have ", count,
                           " entries");
  }
  return std::span(items, count);
}

absl::StatusOr<std::vector<std::string>> ToStrings(const char* name,
                                                   const char* const* items,
                                                   size_t count);

// Refuses a struct from a newer header, whose fields would be ignored, and one
// that is smaller than any header made it.
absl::Status CheckStructSize(const char* type, size_t given, size_t oldest,
                             size_t current);

// The caller's struct, with `defaults` for the fields that its header lacked.
template <typename T>
absl::StatusOr<T> ReadSized(const char* type, const T* given, size_t oldest,
                            T defaults) {
  GE_RETURN_IF_ERROR(
      CheckStructSize(type, given->struct_size, oldest, defaults.struct_size));
  std::memcpy(&defaults, given, given->struct_size);
  return defaults;
}

}  // namespace ge::api

#endif  // GEARSHIFT_API_C_BORDER_H_
