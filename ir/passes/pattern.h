#ifndef GEARSHIFT_IR_PASSES_PATTERN_H_
#define GEARSHIFT_IR_PASSES_PATTERN_H_

#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace ge::ir {

// Describes a value and how it is computed:
//
//   Value* x = nullptr;
//   Matches(y, Is<Mul>({&x, Is<Sigmoid>({&x})}))
//
// The operands of commutative ops match in either order. A pattern refers to
// its parts, so it lasts only until the end of the expression that spells it.
class Pattern {
 public:
  using List = std::initializer_list<Pattern>;

  // NOLINTBEGIN(google-explicit-constructor): patterns nest as plain lists.
  // Any value, which is stored; if the variable is not null, only its value.
  Pattern(Value** value) : kind_(Kind::kValue), value_(value) {}
  // A constant that ScalarOperand() accepts, which is stored.
  Pattern(double* number) : kind_(Kind::kScalar), captured_(number) {}
  // Such a constant that is `number`, as far as its data type can tell.
  Pattern(double number) : kind_(Kind::kScalar), number_(number) {}
  // NOLINTEND(google-explicit-constructor)

  // The result of an op with these traits, whose first operands match.
  static Pattern OfOp(const OpTraits& traits, List operands, Node** node);
  // The same for a pattern that is made in a run. `accepts` is asked about the
  // result first.
  using Test = std::function<bool(const Value&)>;
  static Pattern OfOp(const OpTraits& traits, std::span<const Pattern> operands,
                      const Test* accepts);
  // Matches only an operand that is absent.
  static Pattern Absent() { return {Kind::kAbsent, {}}; }
  // The first of `choices` with which the whole pattern matches.
  static Pattern OneOf(List choices);

  // Also stores the value that matched, as Pattern(value) would.
  Pattern As(Value** value) const;

 private:
  friend class Matcher;
  enum class Kind { kValue, kScalar, kOp, kOneOf, kAbsent };

  Pattern(Kind kind, List parts)
      : kind_(kind), parts_(parts.begin(), parts.size()) {}

  Kind kind_;
  std::span<const Pattern> parts_;
  const OpTraits* traits_ = nullptr;
  const Test* accepts_ = nullptr;
  Value** value_ = nullptr;
  Node** node_ = nullptr;
  double* captured_ = nullptr;
  double number_ = 0;
};

// The result of a T. Its node is stored in `node`, if that is given.
template <typename T>
Pattern Is(Pattern::List operands = {}, Node** node = nullptr) {
  return Pattern::OfOp(T::kTraits, operands, node);
}
inline Pattern OneOf(Pattern::List choices) { return Pattern::OneOf(choices); }

// On success, appends the nodes that matched to `nodes`. On failure, leaves the
// pattern's variables of type Value* and Node* as they were.
bool Matches(Value* value, const Pattern& pattern,
             std::vector<Node*>* nodes = nullptr);

// The number in a constant of one element, if a double holds it exactly.
std::optional<double> ScalarOf(const Value* value);
// The same for an operand, unless broadcasting it might add axes to the result.
std::optional<double> ScalarOperand(const Node& node, size_t index);

// Whether `actual` is how a model of that data type would write `expected`. A
// number that float32 holds exactly must be exact.
bool IsRounded(double actual, double expected, DataType dtype);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_PATTERN_H_
