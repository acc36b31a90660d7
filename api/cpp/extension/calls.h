#ifndef GEARSHIFT_API_CPP_EXTENSION_CALLS_H_
#define GEARSHIFT_API_CPP_EXTENSION_CALLS_H_

#include <cstdint>
#include <span>

#include "api/cpp/border.h"
#include "gearshift/extension.h"

// Calling the code of an extension.
namespace ge::inline v2::ext {

// Presents addresses as a Frame. Pointers to bytes and to void are laid out
// alike, so nothing is copied.
template <typename Byte>
Frame FrameOf(std::span<Byte* const> inputs,
              std::span<uint8_t* const> outputs) {
  return {reinterpret_cast<const void* const*>(inputs.data()), inputs.size(),
          reinterpret_cast<void* const*>(outputs.data()), outputs.size()};
}

// Calls a user's callback. Its result, or an exception that it throws, comes
// back as a Status or a StatusOr.
template <typename Callback, typename... Arguments>
auto CallOut(const Callback& callback, const Arguments&... arguments) {
  return api::Guarded([&] { return api::FromPublic(callback(arguments...)); });
}

}  // namespace ge::inline v2::ext

#endif  // GEARSHIFT_API_CPP_EXTENSION_CALLS_H_
