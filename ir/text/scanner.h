#ifndef GEARSHIFT_IR_TEXT_SCANNER_H_
#define GEARSHIFT_IR_TEXT_SCANNER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "base/status.h"

namespace ge::ir::text {

// A cursor on text that skips white space and comments. The first failure is
// kept in status(); from then on the text seems to have ended, so callers only
// need to check ok() before they act on what they read.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { MoveTo(0); }

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }

  size_t position() const { return position_; }
  void MoveTo(size_t position);
  // The text from `start` up to here.
  std::string_view Since(size_t start) const {
    return text_.substr(start, position_ - start);
  }
  bool AtEnd() const { return position_ == text_.size(); }
  // The next character; 0 at the end.
  char Peek() const { return AtEnd() ? '\0' : text_[position_]; }

  bool Accept(std::string_view punctuation);
  void Expect(std::string_view punctuation);
  bool AcceptKeyword(std::string_view keyword);

  // These give nothing, and do not fail, if something else comes next.
  std::string_view Identifier();
  // An identifier with a format's suffixes, as in "FRACTAL_Z:4/16".
  std::string_view Word();
  // All that may be part of one number: "-1e-5", "inf", "0x7f".
  std::string_view Number();

  int64_t Integer();
  std::string String();

  // Calls `read_item` for each item of a comma-separated list, and accepts
  // `close`.
  void List(std::string_view close, absl::FunctionRef<void()> read_item);

  void Fail(size_t position, const absl::Status& error);
  // "expected `what`, got" whatever comes next.
  void Expected(std::string_view what);
  void ExpectedAt(size_t position, std::string_view what);

  // The value of `result`; its error counts as a failure at `position`.
  template <typename T>
  T Check(size_t position, absl::StatusOr<T> result) {
    if (result.ok()) return *std::move(result);
    Fail(position, result.status());
    return {};
  }

 private:
  std::string_view Rest() const { return text_.substr(position_); }
  std::string_view Take(size_t length);

  std::string_view text_;
  size_t position_ = 0;
  absl::Status status_;
};

bool IsIdentifier(std::string_view text);
// Whether Scanner::Word() reads all of `text`.
bool IsWord(std::string_view text);

// A name, bare or in quotes.
std::string ReadName(Scanner& in, std::string_view expected);
std::string FormatName(std::string_view name);

// What Scanner::String() reads back. It is UTF-8, whatever `bytes` are.
std::string FormatString(std::string_view bytes);

// `bytes` as UTF-8 without a byte order mark. Text that had to be converted is
// kept in `converted`.
std::string_view AsUtf8(std::string_view bytes, std::string& converted);

}  // namespace ge::ir::text

#endif  // GEARSHIFT_IR_TEXT_SCANNER_H_
