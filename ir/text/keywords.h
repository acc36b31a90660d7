#ifndef GEARSHIFT_IR_TEXT_KEYWORDS_H_
#define GEARSHIFT_IR_TEXT_KEYWORDS_H_

#include <algorithm>
#include <array>
#include <string_view>

namespace ge::ir::text {

inline constexpr std::string_view kVersionKeyword = "gearshift_ir";

// As a name, a keyword needs quotes.
inline bool IsKeyword(std::string_view word) {
  constexpr auto kKeywords = std::to_array<std::string_view>(
      {kVersionKeyword, "graph", "default", "return", "_"});
  return std::ranges::count(kKeywords, word) > 0;
}

}  // namespace ge::ir::text

#endif  // GEARSHIFT_IR_TEXT_KEYWORDS_H_
