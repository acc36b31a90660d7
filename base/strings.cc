#include "base/strings.h"

#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include "absl/strings/escaping.h"

namespace ge {
namespace {

template <typename T>
std::string Shortest(T value) {
  std::array<char, 32> text;
  const auto result = std::to_chars(text.begin(), text.end(), value);
  return {text.data(), result.ptr};
}

}  // namespace

std::string FormatNumber(float value) { return Shortest(value); }
std::string FormatNumber(double value) { return Shortest(value); }

std::string Quoted(std::string_view text) {
  return '"' + absl::Utf8SafeCEscape(ToAbsl(text)) + '"';
}

}  // namespace ge
