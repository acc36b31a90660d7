#ifndef GEARSHIFT_BASE_UNICODE_H_
#define GEARSHIFT_BASE_UNICODE_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace ge {

// Both fail on what is not Unicode.
absl::StatusOr<std::u32string> DecodeUtf8(std::string_view text);
absl::StatusOr<std::string> EncodeUtf8(std::u32string_view characters);

// Whether `byte` continues a character of UTF-8.
constexpr bool IsContinuationByte(char byte) {
  return (static_cast<uint8_t>(byte) & 0xc0) == 0x80;
}

// Maps each character by itself, whatever the locale of the process is.
absl::StatusOr<std::string> WithCase(std::string_view text, bool upper);

}  // namespace ge

#endif  // GEARSHIFT_BASE_UNICODE_H_
