#include "base/unicode.h"

#include <algorithm>
#include <clocale>
#include <cwctype>
#include <locale>

#include "absl/strings/ascii.h"

namespace ge {
namespace {

// It is not taken from a locale, which lacks it in an older C++ runtime.
struct Utf8Codec : std::codecvt<char32_t, char8_t, std::mbstate_t> {};

const Utf8Codec& Codec() {
  static const auto* const kCodec = new Utf8Codec;
  return *kCodec;
}

}  // namespace

absl::StatusOr<std::u32string> DecodeUtf8(std::string_view text) {
  std::u32string characters(text.size(), 0);
  const auto* start = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* read = start;
  char32_t* written = characters.data();
  std::mbstate_t state = {};
  Codec().in(state, start, start + text.size(), read, written,
             written + characters.size(), written);
  if (read != start + text.size()) {
    return InvalidArgument("the text is not UTF-8 at byte ", read - start);
  }
  characters.resize(written - characters.data());
  return characters;
}

absl::StatusOr<std::string> EncodeUtf8(std::u32string_view characters) {
  std::string text(4 * characters.size(), 0);
  const char32_t* read = characters.data();
  const char32_t* end = read + characters.size();
  auto* start = reinterpret_cast<char8_t*>(text.data());
  char8_t* written = start;
  std::mbstate_t state = {};
  Codec().out(state, read, end, read, start, start + text.size(), written);
  if (read != end) {
    return InvalidArgument(static_cast<uint32_t>(*read),
                           " is not the number of a Unicode character");
  }
  text.resize(written - start);
  return text;
}

absl::StatusOr<std::string> WithCase(std::string_view text, bool upper) {
  if (std::ranges::all_of(text, absl::ascii_isascii)) {
    return upper ? absl::AsciiStrToUpper(ToAbsl(text))
                 : absl::AsciiStrToLower(ToAbsl(text));
  }
  static auto* const kLocale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (kLocale == nullptr) {
    return absl::FailedPreconditionError(
        "changing the case of text beyond ASCII needs the locale C.UTF-8");
  }
  GE_ASSIGN_OR_RETURN(std::u32string characters, DecodeUtf8(text));
  for (char32_t& c : characters) {
    c = upper ? towupper_l(c, kLocale) : towlower_l(c, kLocale);
  }
  return EncodeUtf8(characters);
}

}  // namespace ge
