#ifndef GEARSHIFT_GRAPH_DIM_H_
#define GEARSHIFT_GRAPH_DIM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

namespace ge::ir {

// An integer that may depend on the input shapes: a constant, an expression
// over named symbols, or unknown. Symbols are never negative. Arithmetic that
// overflows, or grows too long to be useful, gives unknown.
class Dim {
 public:
  Dim() = default;  // Unknown.
  // NOLINTNEXTLINE(google-explicit-constructor): shapes read as {batch, 3}.
  Dim(int64_t value) : value_(value), is_constant_(true) {}
  static Dim Symbol(std::string name);

  bool is_constant() const { return is_constant_; }
  bool is_unknown() const { return !is_constant_ && !expression_; }
  // The constant; -1 for anything else.
  int64_t value() const { return value_; }
  // The name, if this is a lone symbol.
  std::optional<std::string_view> symbol() const;

  // The distinct symbols that this mentions.
  std::vector<std::string> Symbols() const;
  Dim Substitute(absl::FunctionRef<Dim(std::string_view)> value_of) const;

  // Equal whatever the symbols are. Like NaN, unknown equals nothing, so
  // `a != b` only says that they may differ: see Differ().
  friend bool operator==(const Dim& a, const Dim& b);

 private:
  friend struct Polynomial;

  int64_t value_ = -1;
  bool is_constant_ = false;
  std::shared_ptr<const struct Polynomial> expression_;
};

using Dims = std::vector<Dim>;

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
// Unknown for a constant divisor that is not positive.
Dim DivideDown(const Dim& a, const Dim& b);
Dim DivideUp(const Dim& a, const Dim& b);
Dim Smaller(const Dim& a, const Dim& b);
Dim Larger(const Dim& a, const Dim& b);
// The extent that broadcasting gives, provided that the two do broadcast.
Dim BroadcastExtent(const Dim& a, const Dim& b);
Dim Product(std::span<const Dim> dims);

// These hold whatever the symbols are; false may mean "cannot tell".
bool IsNonNegative(const Dim& dim);
bool Differ(const Dim& a, const Dim& b);

// "?", "64", "2*batch+1", "div(h+1,2)", "min(512,n)", "max(a,b)" or
// "broadcast(a,b)". A symbol that is no plain identifier is Quoted().
std::string ToString(const Dim& dim);

Dims ToDims(std::span<const int64_t> values);
// Nothing unless all are constants.
std::optional<std::vector<int64_t>> ToConstants(std::span<const Dim> dims);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_DIM_H_
