#include "ir/text/types.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "graph/format_names.h"
#include "ir/verifier.h"

namespace ge::ir::text {
namespace {

// Deeper than any expression that a Dim can hold.
constexpr int kMaxExpressionDepth = 128;

struct Function {
  std::string_view name;
  Dim (*apply)(const Dim&, const Dim&);
};
constexpr auto kFunctions = std::to_array<Function>({
    {"div", DivideDown},
    {"min", Smaller},
    {"max", Larger},
    {"broadcast", BroadcastExtent},
});

Dim ReadSum(Scanner& in, int depth);

Dim ReadSymbolOrCall(Scanner& in, int depth) {
  const size_t start = in.position();
  const std::string_view name = in.Identifier();
  if (name.empty()) in.Expected("a dimension");
  if (!in.Accept("(")) return Dim::Symbol(std::string(name));
  const auto* function = std::ranges::find(kFunctions, name, &Function::name);
  if (function == kFunctions.end()) {
    in.ExpectedAt(start, "div, min, max or broadcast");
    return {};
  }
  const Dim a = ReadSum(in, depth + 1);
  in.Expect(",");
  const Dim b = ReadSum(in, depth + 1);
  in.Expect(")");
  return function->apply(a, b);
}

Dim ReadFactor(Scanner& in, int depth) {
  const size_t start = in.position();
  if (depth > kMaxExpressionDepth) {
    in.Fail(start, ResourceExhausted("the expression nests deeper than ",
                                     kMaxExpressionDepth, " levels"));
    return {};
  }
  if (in.Accept("?")) return {};
  if (in.Peek() == '"') return Dim::Symbol(in.String());
  if (in.Accept("(")) {
    Dim inner = ReadSum(in, depth + 1);
    in.Expect(")");
    return inner;
  }
  const bool negative = in.Accept("-");
  if (!absl::ascii_isdigit(in.Peek())) {
    return negative ? -1 * ReadFactor(in, depth + 1)
                    : ReadSymbolOrCall(in, depth);
  }
  if (in.position() > start + 1) return -1 * Dim(in.Integer());
  in.MoveTo(start);  // With its sign, the lowest int64 fits.
  return in.Integer();
}

Dim ReadProduct(Scanner& in, int depth) {
  Dim product = ReadFactor(in, depth);
  while (in.Accept("*")) product = product * ReadFactor(in, depth);
  return product;
}

Dim ReadSum(Scanner& in, int depth) {
  Dim sum = ReadProduct(in, depth);
  while (in.Accept("+") || in.Peek() == '-') sum = sum + ReadProduct(in, depth);
  return sum;
}

ValueType ReadTensorType(Scanner& in) {
  const size_t start = in.position();
  const std::string_view name = in.Identifier();
  if (name.empty()) in.Expected("a type such as f32[2,3]");
  ValueType type = {.dtype = in.Check(start, ParseDataType(name))};
  const size_t bracket = in.position();
  if (in.Accept("[") && in.Accept("*")) {
    in.Expect("]");
  } else {
    in.MoveTo(bracket);
    type.shape = ReadDims(in);
  }
  return type;
}

Format ReadFormat(Scanner& in) {
  const size_t start = in.position();
  return in.Check(start, ParseFormat(in.Word()));
}

void ReadAnnotation(Scanner& in, ValueType& type) {
  const size_t start = in.position();
  const std::string_view key = in.Identifier();
  if (key != "format" && key != "storage" && key != "size") {
    in.ExpectedAt(start, "format, storage or size");
  }
  in.Expect("=");
  if (key == "format") {
    type.format = ReadFormat(in);
  } else if (key == "storage") {
    type.storage = Storage{.format = ReadFormat(in), .shape = ReadDims(in)};
  } else {
    type.size = in.Integer();
  }
}

}  // namespace

Dim ReadDim(Scanner& in) { return ReadSum(in, 0); }

Dims ReadDims(Scanner& in) {
  Dims dims;
  in.Expect("[");
  in.List("]", [&] { dims.push_back(ReadDim(in)); });
  return dims;
}

bool AtType(Scanner& in) {
  const size_t start = in.position();
  const bool found =
      !in.Identifier().empty() && (in.Peek() == '[' || in.Peek() == '<');
  in.MoveTo(start);
  return found;
}

ValueType ReadType(Scanner& in) {
  const size_t start = in.position();
  const bool is_optional = in.AcceptKeyword("optional");
  if (is_optional) in.Expect("<");
  const bool is_sequence = in.AcceptKeyword("sequence");
  if (is_sequence) in.Expect("<");
  ValueType type = ReadTensorType(in);
  if (is_sequence) in.Expect(">");
  if (is_optional) in.Expect(">");
  type.is_optional = is_optional;
  type.is_sequence = is_sequence;
  if (in.Accept("<")) in.List(">", [&] { ReadAnnotation(in, type); });
  in.Fail(start, VerifyType(type));
  return type;
}

bool HasAnnotations(const ValueType& type) {
  return type.format != FORMAT_ND || type.storage || type.size != 0;
}

std::string FormatType(const ValueType& type) {
  if (!HasAnnotations(type)) return ToString(type);
  std::vector<std::string> parts;
  if (type.format != FORMAT_ND) parts.push_back(StrCat("format=", type.format));
  if (type.storage) {
    parts.push_back(StrCat("storage=", type.storage->format,
                           FormatList(type.storage->shape)));
  }
  if (type.size != 0) parts.push_back(StrCat("size=", type.size));
  return StrCat(type, "<", StrJoin(parts, ", "), ">");
}

}  // namespace ge::ir::text
