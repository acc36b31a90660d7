#include "ir/text/attributes.h"

#include <string>
#include <variant>
#include <vector>

#include "ir/text/elements.h"
#include "ir/text/scanner.h"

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

}  // namespace

std::string FormatAttributeValue(const AttributeValue& value) {
  return std::visit(Formatter(), value);
}

}  // namespace ge::ir::text
