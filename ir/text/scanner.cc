#include "ir/text/scanner.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <locale>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "ir/text/keywords.h"

namespace ge::ir::text {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr size_t kMaxQuotedLength = 40;

bool IsIdentifierPart(char c) {
  return absl::ascii_isalnum(c) || c == '_' || c == '.';
}

bool IsContinuationByte(char c) { return (c & 0xC0) == 0x80; }

size_t IdentifierLength(std::string_view text) {
  if (text.empty() || absl::ascii_isdigit(text[0]) || text[0] == '.') return 0;
  return std::ranges::find_if_not(text, IsIdentifierPart) - text.begin();
}

size_t WordLength(std::string_view text) {
  size_t end = IdentifierLength(text);
  while (end > 0 && end + 1 < text.size() &&
         (text[end] == ':' || text[end] == '/') &&
         absl::ascii_isdigit(text[end + 1])) {
    end = std::min(text.find_first_not_of("0123456789", end + 1), text.size());
  }
  return end;
}

size_t NumberLength(std::string_view text) {
  size_t end = 0;
  for (; end < text.size(); ++end) {
    const bool sign = text[end] == '-' || text[end] == '+';
    const bool may_be_signed =
        end == 0 || absl::ascii_tolower(text[end - 1]) == 'e';
    if (sign ? !may_be_signed : !IsIdentifierPart(text[end])) break;
  }
  return end;
}

// The length of the white space or comment that `text` starts with.
size_t BlankLength(std::string_view text) {
  if (text.empty()) return 0;
  if (absl::ascii_isspace(text[0])) return 1;
  if (text[0] == '#' || text.starts_with("//")) {
    return std::min(text.find_first_of("\r\n"), text.size());
  }
  for (const std::string_view blank : {kByteOrderMark, kNoBreakSpace}) {
    if (text.starts_with(blank)) return blank.size();
  }
  return 0;
}

std::string DescribeToken(std::string_view text) {
  if (text.empty()) return "the end of the text";
  if (text[0] == '"') return "a string";
  size_t length = std::clamp<size_t>(NumberLength(text), 1, kMaxQuotedLength);
  while (length < std::min(text.size(), kMaxQuotedLength) &&
         IsContinuationByte(text[length])) {
    ++length;
  }
  return Quoted(text.substr(0, length));
}

// Columns count characters. A line ends in LF, CR LF or CR.
std::string DescribeEnd(std::string_view before) {
  int64_t line = 1;
  int64_t column = 1;
  char previous = 0;
  for (const char c : before) {
    if (c == '\r' || c == '\n') {
      line += c == '\n' && previous == '\r' ? 0 : 1;
      column = 1;
    } else if (!IsContinuationByte(c)) {
      ++column;
    }
    previous = c;
  }
  return StrCat("line ", line, ", column ", column);
}

void AppendUtf8(uint32_t code, std::string& out) {
  constexpr std::array<uint32_t, 4> kLeads = {0, 0xC0, 0xE0, 0xF0};
  int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(kLeads[more] | code >> (6 * more));
  while (more-- > 0) {
    out += static_cast<char>(0x80 | ((code >> (6 * more)) & 0x3F));
  }
}

std::string FromUtf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) -> uint32_t {
    const auto first = static_cast<uint8_t>(bytes[at]);
    const auto second = static_cast<uint8_t>(bytes[at + 1]);
    return big_endian ? first << 8 | second : second << 8 | first;
  };
  std::string out;
  for (size_t at = 0; at + 2 <= bytes.size(); at += 2) {
    uint32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800 && at + 4 <= bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10 | (unit(at) & 0x3FF));
    }
    AppendUtf8(code, out);
  }
  return out;
}

bool IsUtf8(std::string_view bytes) {
  // It is not taken from a locale, which lacks it in an older C++ runtime.
  struct Decoder : std::codecvt<char32_t, char8_t, std::mbstate_t> {};
  const auto* begin = reinterpret_cast<const char8_t*>(bytes.data());
  std::mbstate_t state = {};
  return Decoder().length(state, begin, begin + bytes.size(), bytes.size()) ==
         std::ssize(bytes);
}

}  // namespace

void Scanner::MoveTo(size_t position) {
  position_ = ok() ? position : text_.size();
  while (const size_t length = BlankLength(Rest())) position_ += length;
}

std::string_view Scanner::Take(size_t length) {
  const std::string_view token = Rest().substr(0, length);
  MoveTo(position_ + length);
  return token;
}

bool Scanner::Accept(std::string_view punctuation) {
  return Rest().starts_with(punctuation) && !Take(punctuation.size()).empty();
}

void Scanner::Expect(std::string_view punctuation) {
  if (!Accept(punctuation)) Expected(Quoted(punctuation));
}

bool Scanner::AcceptKeyword(std::string_view keyword) {
  return Rest().starts_with(keyword) &&
         IdentifierLength(Rest()) == keyword.size() && Accept(keyword);
}

std::string_view Scanner::Identifier() {
  return Take(IdentifierLength(Rest()));
}
std::string_view Scanner::Word() { return Take(WordLength(Rest())); }
std::string_view Scanner::Number() { return Take(NumberLength(Rest())); }

int64_t Scanner::Integer() {
  const std::string_view rest = Rest();
  int64_t value = 0;
  const auto [end, error] =
      std::from_chars(rest.data(), rest.data() + rest.size(), value);
  const size_t length = end - rest.data();
  if (error != std::errc() ||
      (length < rest.size() && IsIdentifierPart(rest[length]))) {
    Expected("a 64-bit integer");
    return 0;
  }
  Take(length);
  return value;
}

std::string Scanner::String() {
  if (Peek() != '"') {
    Expected("a string in double quotes");
    return "";
  }
  const std::string_view rest = Rest();
  size_t end = 1;
  while (end < rest.size() && rest[end] != '"' && rest[end] != '\n') {
    end += rest[end] == '\\' ? 2 : 1;
  }
  std::string value;
  std::string error = "it has no closing quote on its line";
  if (end < rest.size() && rest[end] == '"' &&
      absl::CUnescape(ToAbsl(rest.substr(1, end - 1)), &value, &error)) {
    Take(end + 1);
    return value;
  }
  Fail(position_, InvalidArgument("cannot read this string: ", error));
  return "";
}

void Scanner::List(std::string_view close,
                   absl::FunctionRef<void()> read_item) {
  while (ok() && !Accept(close)) {
    read_item();
    if (!Accept(",") && !Rest().starts_with(close)) {
      Expected(StrCat("\",\" or ", Quoted(close)));
    }
  }
}

void Scanner::Fail(size_t position, const absl::Status& error) {
  if (!ok() || error.ok()) return;
  status_ = WithContext(error, DescribeEnd(text_.substr(0, position)));
  position_ = text_.size();
}

void Scanner::Expected(std::string_view what) { ExpectedAt(position_, what); }

void Scanner::ExpectedAt(size_t position, std::string_view what) {
  Fail(position, InvalidArgument("expected ", what, ", got ",
                                 DescribeToken(text_.substr(position))));
}

bool IsIdentifier(std::string_view text) {
  return !text.empty() && IdentifierLength(text) == text.size();
}

bool IsWord(std::string_view text) {
  return !text.empty() && WordLength(text) == text.size();
}

std::string ReadName(Scanner& in, std::string_view expected) {
  if (in.Peek() == '"') return in.String();
  const size_t start = in.position();
  const std::string_view name = in.Identifier();
  if (name.empty() || IsKeyword(name)) in.ExpectedAt(start, expected);
  return std::string(name);
}

std::string FormatName(std::string_view name) {
  return IsIdentifier(name) && !IsKeyword(name) ? std::string(name)
                                                : FormatString(name);
}

std::string FormatString(std::string_view bytes) {
  return IsUtf8(bytes) ? Quoted(bytes)
                       : '"' + absl::CEscape(ToAbsl(bytes)) + '"';
}

std::string_view AsUtf8(std::string_view bytes, std::string& converted) {
  if (bytes.starts_with(kByteOrderMark)) {
    return bytes.substr(kByteOrderMark.size());
  }
  const bool big_endian = bytes.starts_with("\xFE\xFF");
  if (!big_endian && !bytes.starts_with("\xFF\xFE")) return bytes;
  converted = FromUtf16(bytes.substr(2), big_endian);
  return converted;
}

}  // namespace ge::ir::text
