#ifndef GEARSHIFT_BASE_STRINGS_H_
#define GEARSHIFT_BASE_STRINGS_H_

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/string_view.h"

namespace ge {

// Older Abseil releases have a string_view of their own.
inline absl::string_view ToAbsl(std::string_view text) {
  return {text.data(), text.size()};
}

// The shortest text that reads back as `value`, whatever the locale.
std::string FormatNumber(float value);
std::string FormatNumber(double value);

// `text` in double quotes, with quotes, backslashes and control characters
// escaped as in C. UTF-8 stays as it is.
std::string Quoted(std::string_view text);

// Appends text, a number, or anything that has a ToString(value) function.
template <typename T>
void StrAppend(std::string& out, const T& value) {
  if constexpr (std::convertible_to<const T&, std::string_view>) {
    out += std::string_view(value);
  } else if constexpr (std::same_as<T, absl::string_view>) {
    out.append(value.data(), value.size());
  } else if constexpr (std::same_as<T, char>) {
    out += value;
  } else if constexpr (std::integral<T>) {
    out += std::to_string(value);
  } else if constexpr (std::floating_point<T>) {
    out += FormatNumber(value);
  } else {
    out += ToString(value);
  }
}

template <typename... Pieces>
std::string StrCat(const Pieces&... pieces) {
  std::string out;
  (StrAppend(out, pieces), ...);
  return out;
}

// Joins `format(item)` of each item.
template <typename Range, typename Formatter>
std::string StrJoin(const Range& items, std::string_view separator,
                    Formatter format) {
  std::string out;
  std::string_view before;
  for (const auto& item : items) {
    out += before;
    StrAppend(out, format(item));
    before = separator;
  }
  return out;
}

template <typename Range>
std::string StrJoin(const Range& items, std::string_view separator) {
  return StrJoin(items, separator, [](const auto& item) { return item; });
}

// "[100,2,82,82]": how shapes and other lists are shown everywhere.
template <typename Range>
std::string FormatList(const Range& items) {
  return "[" + StrJoin(items, ",") + "]";
}

}  // namespace ge

#endif  // GEARSHIFT_BASE_STRINGS_H_
