#include "ir/text/attributes.h"

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ir/text/elements.h"
#include "ir/text/scanner.h"
#include "ir/text/types.h"

namespace ge::ir::text {
namespace {

// Never looks like an integer, which would lose the sign of -0.
std::string FormatDouble(double value) {
  const std::string text =
      FormatElement(DT_DOUBLE, reinterpret_cast<const uint8_t*>(&value));
  const bool whole = text.find_first_not_of("-0123456789") == std::string::npos;
  return whole ? text + ".0" : text;
}

struct Formatter {
  std::string operator()(int64_t value) const { return StrCat(value); }
  std::string operator()(double value) const { return FormatDouble(value); }
  std::string operator()(const std::string& value) const {
    double number = 0;
    const bool bare =
        IsWord(value) && value != "true" && value != "false" &&
        !ParseElement(Scanner(value).Number(), DT_DOUBLE, &number);
    return bare ? value : FormatString(value);
  }
  std::string operator()(const std::vector<int64_t>& values) const {
    return FormatList(values);
  }
  std::string operator()(const std::vector<double>& values) const {
    return StrCat("[", StrJoin(values, ",", FormatDouble), "]");
  }
  std::string operator()(const std::vector<std::string>& values) const {
    return StrCat("[", StrJoin(values, ",", FormatString), "]");
  }
  std::string operator()(const Dims& dims) const {
    return "dims" + FormatList(dims);
  }
  std::string operator()(const GraphPtr& /*graph*/) const { return "{...}"; }
};

// An integer, a number, or nothing, in which case `in` stays where it was.
std::optional<AttributeValue> ReadNumber(Scanner& in) {
  const size_t start = in.position();
  std::string_view token = in.Number();
  if (token == "true" || token == "false") token = token == "true" ? "1" : "0";
  if (int64_t integer = 0;
      !token.starts_with("0x") && ParseElement(token, DT_INT64, &integer)) {
    return integer;
  }
  if (double number = 0; ParseElement(token, DT_DOUBLE, &number)) return number;
  in.MoveTo(start);
  return std::nullopt;
}

// After the opening bracket.
AttributeValue ReadAttributeList(Scanner& in) {
  if (in.Peek() == '"') {
    std::vector<std::string> strings;
    in.List("]", [&] { strings.push_back(in.String()); });
    return strings;
  }
  std::vector<int64_t> integers;
  std::vector<double> numbers;
  in.List("]", [&] {
    const std::optional<AttributeValue> item = ReadNumber(in);
    if (!item) {
      in.Expected("a number");
    } else if (const auto* integer = std::get_if<int64_t>(&*item)) {
      integers.push_back(*integer);
      numbers.push_back(static_cast<double>(*integer));
    } else {
      numbers.push_back(std::get<double>(*item));
    }
  });
  if (integers.size() == numbers.size()) return integers;
  return numbers;
}

}  // namespace

bool AtAssignment(Scanner& in) {
  const size_t start = in.position();
  const bool quoted = in.Peek() == '"';
  if (quoted) in.String();
  const bool found = (quoted || !in.Identifier().empty()) && in.Peek() == '=';
  in.MoveTo(start);
  return found;
}

std::string ReadAttributeName(Scanner& in) {
  std::string name(in.Peek() == '"' ? in.String() : in.Identifier());
  in.Expect("=");
  return name;
}

AttributeValue ReadAttributeValue(Scanner& in) {
  if (in.Peek() == '"') return in.String();
  if (in.Accept("[")) return ReadAttributeList(in);
  if (std::optional<AttributeValue> number = ReadNumber(in)) return *number;
  const std::string_view word = in.Word();
  if (word.empty()) in.Expected("the value of the attribute");
  if (word == "dims" && in.Peek() == '[') return ReadDims(in);
  return std::string(word);
}

std::string FormatAttributeValue(const AttributeValue& value) {
  return std::visit(Formatter(), value);
}

}  // namespace ge::ir::text
