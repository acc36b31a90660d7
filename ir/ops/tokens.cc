// The ops of text.h that cut strings into parts.

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "base/memory_limit.h"
#include "base/unicode.h"
#include "graph/string_tensor.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/regex.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/text.h"

namespace ge::ir {
namespace {

using Tokens = std::vector<std::string_view>;

constexpr size_t kMaxSeparators = 256;

absl::StatusOr<ValueType> TypeOfTokens(const ValueType& x) {
  GE_RETURN_IF_ERROR(RequireDataType(x, DT_STRING, "the input"));
  ValueType result = TensorLike(x);
  if (result.shape) result.shape->emplace_back();
  return result;
}

// Each byte of `x` may become a token.
absl::StatusOr<MemoryLimit::Reservation> ReserveTokens(const Datum& x) {
  return MemoryLimit::Reserve(x.tensor().GetData().size() *
                              sizeof(std::string_view));
}

// A tensor of `dims` and one more axis, as long as the longest of `rows`.
absl::StatusOr<GeTensor> PadRows(Extents dims, const std::vector<Tokens>& rows,
                                 std::string_view padding) {
  int64_t width = 0;
  for (const Tokens& row : rows) width = std::max(width, std::ssize(row));
  dims.push_back(width);
  return MakeStringTensor(std::move(dims), [&](int64_t i) {
    const Tokens& row = rows[i / width];
    return i % width < std::ssize(row) ? row[i % width] : padding;
  });
}

Tokens SplitAtSpaces(std::string_view text, int64_t limit) {
  Tokens parts;
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  while (!text.empty()) {
    text.remove_prefix(text.find_first_not_of(' '));
    parts.push_back(
        std::ssize(parts) == limit ? text : text.substr(0, text.find(' ')));
    text.remove_prefix(parts.back().size());
  }
  return parts;
}

Tokens SplitAt(std::string_view delimiter, std::string_view text,
               int64_t limit) {
  if (text.empty()) return {};
  Tokens parts;
  while (std::ssize(parts) != limit) {
    // Unlike find(), this takes linear time whatever the delimiter is.
    const void* found =
        memmem(text.data(), text.size(), delimiter.data(), delimiter.size());
    if (found == nullptr) break;
    const size_t end = static_cast<const char*>(found) - text.data();
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + delimiter.size());
  }
  parts.push_back(text);
  return parts;
}

int64_t CountCharacters(std::string_view text) {
  return std::ssize(text) - std::ranges::count_if(text, IsContinuationByte);
}

// Where the character after the one at `at` starts. It may be past the end.
size_t NextCharacter(std::string_view text, size_t at) {
  do {
    ++at;
  } while (at < text.size() && IsContinuationByte(text[at]));
  return at;
}

Tokens SplitIntoCharacters(std::string_view text) {
  Tokens characters;
  for (size_t at = 0; at < text.size(); at += characters.back().size()) {
    characters.push_back(text.substr(at, NextCharacter(text, at) - at));
  }
  return characters;
}

Tokens FindAll(const Regex& token, std::string_view text, int64_t shortest) {
  Tokens tokens;
  for (size_t at = 0;
       at < text.size() && !Interruption::IsDue(std::ssize(text));) {
    const auto match = token.Find(text, at);
    if (!match) break;
    at = match->data() - text.data();
    const bool counts = CountCharacters(*match) >= shortest;
    if (counts) tokens.push_back(*match);
    at = counts ? at + match->size() : NextCharacter(text, at);
  }
  return tokens;
}

Tokens Separate(const Regex& separator, const Tokens& texts, int64_t shortest) {
  Tokens tokens;
  for (const std::string_view text : texts) {
    for (size_t at = 0;
         at < text.size() && !Interruption::IsDue(std::ssize(text));) {
      const std::string_view match =
          separator.Find(text, at).value_or(text.substr(text.size()));
      const size_t end = match.data() - text.data();
      const std::string_view token = text.substr(at, end - at);
      if (CountCharacters(token) >= shortest) tokens.push_back(token);
      at = match.empty() ? NextCharacter(text, end) : end + match.size();
    }
  }
  return tokens;
}

// The pattern of `op`, or else its separators.
absl::StatusOr<std::vector<Regex>> CompileExpressions(const Tokenize& op) {
  if (!op.pattern.empty() && !op.separators.empty()) {
    return InvalidArgument("expected a pattern or separators, got both");
  }
  GE_RETURN_IF_ERROR(RequireInRange(std::ssize(op.separators), 0,
                                    kMaxSeparators,
                                    "the number of separators"));
  std::vector<Regex> expressions;
  for (const std::string& text :
       op.pattern.empty() ? op.separators : std::vector{op.pattern}) {
    GE_ASSIGN_OR_RETURN(expressions.emplace_back(), Regex::Compile(text));
  }
  return expressions;
}

Tokens TokensOf(const Tokenize& op, const std::vector<Regex>& expressions,
                std::string_view text) {
  if (expressions.empty()) return SplitIntoCharacters(text);
  if (!op.pattern.empty()) return FindAll(expressions[0], text, op.shortest);
  Tokens tokens = {text};
  for (const Regex& separator : expressions) {
    tokens = Separate(separator, tokens, op.shortest);
  }
  return tokens;
}

}  // namespace

absl::StatusOr<Types> SplitStrings::Infer(const Operands& in) const {
  GE_ASSIGN_OR_RETURN(const ValueType parts, TypeOfTokens(in[0]));
  return Types{parts, ValueType::Tensor(DT_INT64, in[0].shape)};
}

absl::Status SplitStrings::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const auto reservation, ReserveTokens(in[0]));
  std::vector<Tokens> rows;
  std::vector<int64_t> counts;
  for (const std::string_view text : StringsOf(in[0].tensor())) {
    rows.push_back(delimiter.empty() ? SplitAtSpaces(text, limit)
                                     : SplitAt(delimiter, text, limit));
    counts.push_back(std::ssize(rows.back()));
  }
  GE_ASSIGN_OR_RETURN(out[0], PadRows(in[0].dims(), rows, ""));
  return AssignTo(out[1], DT_INT64, in[0].dims(), counts);
}

absl::StatusOr<ValueType> Tokenize::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireInRange(shortest, 1, INT32_MAX, "shortest"));
  GE_RETURN_IF_ERROR(CompileExpressions(*this).status());
  return TypeOfTokens(in[0]);
}

absl::Status Tokenize::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const auto reservation, ReserveTokens(in[0]));
  GE_ASSIGN_OR_RETURN(const auto expressions, CompileExpressions(*this));
  std::vector<Tokens> rows;
  for (const std::string_view text : StringsOf(in[0].tensor())) {
    GE_RETURN_IF_ERROR(DecodeUtf8(text).status());
    rows.push_back(TokensOf(*this, expressions, text));
  }
  if (mark && !std::ranges::all_of(rows, &Tokens::empty)) {
    for (Tokens& row : rows) {
      row.insert(row.begin(), "\x02");
      row.emplace_back("\x03");
    }
  }
  GE_ASSIGN_OR_RETURN(out[0], PadRows(in[0].dims(), rows, padding));
  return absl::OkStatus();
}

void AddTokenOps(OpDefinitions& ops) { AddOps<SplitStrings, Tokenize>(ops); }

}  // namespace ge::ir
