#include "ir/text/elements.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "formats/scalar_cast.h"
#include "graph/data_type.h"

namespace ge::ir::text {
namespace {

// Enough for every float that is narrower than float32.
constexpr int kMaxNarrowDigits = 5;

DataType ComponentType(DataType complex) {
  return complex == DT_COMPLEX64 ? DT_FLOAT : DT_DOUBLE;
}

template <typename T>
std::optional<T> ParseAll(std::string_view token, auto... base) {
  T value = 0;
  const char* end = token.data() + token.size();
  const auto result = std::from_chars(token.data(), end, value, base...);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return value;
}

template <typename T>
T Widen(DataType dtype, const void* element) {
  T wide = 0;
  ScalarCast(dtype, element, kDataTypeOf<T>, &wide, 1);
  return wide;
}

template <typename T>
bool ParseThrough(std::string_view token, DataType dtype, void* element) {
  const std::optional<T> value = ParseAll<T>(token);
  if (!value) return false;
  ScalarCast(kDataTypeOf<T>, &*value, dtype, element, 1);
  return IsFloat(dtype) || Widen<T>(dtype, element) == *value;
}

bool ParseBits(std::string_view digits, DataType dtype, void* element) {
  const std::optional<uint64_t> bits = ParseAll<uint64_t>(digits, 16);
  const int64_t size = ElementSize(dtype);
  if (!bits || (size < 8 && *bits >> (8 * size) != 0)) return false;
  std::memcpy(element, &*bits, size);
  return true;
}

bool ReadsBack(std::string_view token, DataType dtype, const uint8_t* element) {
  uint64_t bits = 0;
  return ParseElement(token, dtype, &bits) &&
         std::memcmp(&bits, element, ElementSize(dtype)) == 0;
}

std::string ToChars(auto... arguments) {
  std::array<char, 32> text;
  return {text.data(),
          std::to_chars(text.begin(), text.end(), arguments...).ptr};
}

std::string FormatFloat(DataType dtype, const uint8_t* element) {
  const auto value = Widen<double>(dtype, element);
  if (dtype == DT_FLOAT) return FormatNumber(static_cast<float>(value));
  // Whole numbers read better in full: 65504, not 65500.
  if (dtype == DT_DOUBLE ||
      (value == std::trunc(value) && std::abs(value) < 1e6)) {
    return FormatNumber(value);
  }
  for (int digits = 1; digits <= kMaxNarrowDigits; ++digits) {
    std::string text = ToChars(value, std::chars_format::general, digits);
    if (ReadsBack(text, dtype, element)) return text;
  }
  return FormatNumber(value);
}

std::string FormatValue(DataType dtype, const uint8_t* element) {
  if (dtype == DT_BOOL) return *element != 0 ? "true" : "false";
  if (IsFloat(dtype)) return FormatFloat(dtype, element);
  return IsUnsigned(dtype) ? StrCat(Widen<uint64_t>(dtype, element))
                           : StrCat(Widen<int64_t>(dtype, element));
}

}  // namespace

bool ParseElement(std::string_view token, DataType dtype, void* element) {
  if (token.starts_with("0x"))
    return ParseBits(token.substr(2), dtype, element);
  if (token.starts_with('+')) token.remove_prefix(1);
  if (dtype == DT_BOOL && (token == "true" || token == "false")) {
    token = token == "true" ? "1" : "0";
  }
  if (dtype == DT_FLOAT) return ParseThrough<float>(token, dtype, element);
  if (IsFloat(dtype)) return ParseThrough<double>(token, dtype, element);
  return IsUnsigned(dtype) ? ParseThrough<uint64_t>(token, dtype, element)
                           : ParseThrough<int64_t>(token, dtype, element);
}

std::string FormatElement(DataType dtype, const uint8_t* element) {
  if (IsComplex(dtype)) {
    const DataType part = ComponentType(dtype);
    return StrCat("(", FormatElement(part, element), ", ",
                  FormatElement(part, element + ElementSize(part)), ")");
  }
  std::string text = FormatValue(dtype, element);
  if (ReadsBack(text, dtype, element)) return text;
  uint64_t bits = 0;
  std::memcpy(&bits, element, ElementSize(dtype));
  return "0x" + ToChars(bits, 16);
}

void ReadElement(Scanner& in, DataType dtype, std::string& bytes) {
  if (IsComplex(dtype)) {
    in.Expect("(");
    ReadElement(in, ComponentType(dtype), bytes);
    in.Expect(",");
    ReadElement(in, ComponentType(dtype), bytes);
    in.Expect(")");
    return;
  }
  const size_t start = in.position();
  uint64_t bits = 0;
  if (!ParseElement(in.Number(), dtype, &bits)) {
    in.ExpectedAt(start, StrCat("an element of type ", dtype));
  }
  bytes.append(reinterpret_cast<const char*>(&bits), ElementSize(dtype));
}

}  // namespace ge::ir::text
