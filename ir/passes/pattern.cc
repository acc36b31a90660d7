#include "ir/passes/pattern.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "formats/cast.h"

namespace ge::ir {
namespace {

// Sets `variable` while `rest` runs, and for good if that succeeds.
template <typename T>
bool Bind(T** variable, T* value, absl::FunctionRef<bool()> rest) {
  if (variable == nullptr) return rest();
  if (*variable != nullptr) return *variable == value && rest();
  *variable = value;
  if (rest()) return true;
  *variable = nullptr;
  return false;
}

}  // namespace

// A search with backtracking. Each step is given the rest of the search, so
// that a later failure makes it try its next choice.
class Matcher {
 public:
  using Rest = absl::FunctionRef<bool()>;

  explicit Matcher(std::vector<Node*>* nodes) : nodes_(nodes) {}

  // `use` is where the value is read, if inside the pattern.
  bool Match(Value* value, const Use* use, const Pattern& pattern, Rest rest) {
    if (pattern.kind_ == Pattern::Kind::kAbsent) return !value && rest();
    return value != nullptr && Bind(pattern.value_, value, [&] {
             return MatchKind(value, use, pattern, rest);
           });
  }

 private:
  bool MatchKind(Value* value, const Use* use, const Pattern& pattern,
                 Rest rest) {
    switch (pattern.kind_) {
      case Pattern::Kind::kValue:
        return rest();
      case Pattern::Kind::kScalar:
        return MatchScalar(value, use, pattern) && rest();
      case Pattern::Kind::kOp:
        return (!pattern.accepts_ || (*pattern.accepts_)(*value)) &&
               MatchOp(value->producer(), pattern, rest);
      case Pattern::Kind::kAbsent:
        return false;
      case Pattern::Kind::kOneOf:
        return std::ranges::any_of(pattern.parts_, [&](const Pattern& choice) {
          return Match(value, use, choice, rest);
        });
    }
    return false;
  }

  static bool MatchScalar(const Value* value, const Use* use,
                          const Pattern& pattern) {
    const std::optional<double> number =
        use ? ScalarOperand(*use->node, use->index) : ScalarOf(value);
    if (!number) return false;
    if (pattern.captured_ == nullptr) {
      return IsRounded(*number, pattern.number_, value->type.dtype);
    }
    *pattern.captured_ = *number;
    return true;
  }

  bool MatchOp(Node* node, const Pattern& pattern, Rest rest) {
    if (node == nullptr || &node->op().traits() != pattern.traits_)
      return false;
    const bool matched = Bind(pattern.node_, node, [&] {
      return MatchOperands(*node, pattern.parts_, 0, false, rest) ||
             (!pattern.parts_.empty() && node->op().traits().commutative &&
              MatchOperands(*node, pattern.parts_, 0, true, rest));
    });
    if (matched && nodes_ != nullptr) nodes_->push_back(node);
    return matched;
  }

  bool MatchOperands(Node& node, std::span<const Pattern> patterns,
                     size_t first, bool swapped, Rest rest) {
    if (first == patterns.size()) return rest();
    const Use use = {&node, swapped ? 1 - first : first};
    return Match(node.operand(use.index), &use, patterns[first], [&] {
      return MatchOperands(node, patterns, first + 1, swapped, rest);
    });
  }

  std::vector<Node*>* nodes_;
};

Pattern Pattern::OfOp(const OpTraits& traits, List operands, Node** node) {
  Pattern pattern(Kind::kOp, operands);
  pattern.traits_ = &traits;
  pattern.node_ = node;
  return pattern;
}

Pattern Pattern::OfOp(const OpTraits& traits, std::span<const Pattern> operands,
                      const Test* accepts) {
  Pattern pattern = OfOp(traits, {}, static_cast<Node**>(nullptr));
  pattern.parts_ = operands;
  pattern.accepts_ = accepts;
  return pattern;
}

Pattern Pattern::OneOf(List choices) { return {Kind::kOneOf, choices}; }

Pattern Pattern::As(Value** value) const {
  Pattern pattern = *this;
  pattern.value_ = value;
  return pattern;
}

bool Matches(Value* value, const Pattern& pattern, std::vector<Node*>* nodes) {
  return Matcher(nodes).Match(value, nullptr, pattern, [] { return true; });
}

std::optional<double> ScalarOf(const Value* value) {
  if (value == nullptr || !value->constant()) return std::nullopt;
  const ValueType& type = value->type;
  if (type.storage || type.ElementCount() != 1 || IsComplex(type.dtype) ||
      !CheckCastable(type.dtype, DT_DOUBLE).ok()) {
    return std::nullopt;
  }
  const absl::StatusOr<GeTensor>& tensor = value->constant()->tensor();
  if (!tensor.ok()) return std::nullopt;
  double number = 0;
  CastElements(type.dtype, tensor->GetData().data(), DT_DOUBLE, &number, 1);
  if (IsInteger(type.dtype) && std::abs(number) >= 0x1p53) return std::nullopt;
  return number;
}

std::optional<double> ScalarOperand(const Node& node, size_t index) {
  const Value* scalar = node.operand(index);
  if (scalar == nullptr || !scalar->constant()) return std::nullopt;
  const int64_t rank = scalar->type.rank();
  const auto covers = [&](const Value* other) {
    return other != nullptr && other != scalar && other->type.rank() >= rank;
  };
  if (rank != 0 && !std::ranges::any_of(node.operands(), covers)) {
    return std::nullopt;
  }
  return ScalarOf(scalar);
}

bool IsRounded(double actual, double expected, DataType dtype) {
  if (actual == expected) return true;
  if (!IsFloat(dtype) || static_cast<float>(expected) == expected) return false;
  double tolerance = 1e-6;
  if (dtype == DT_DOUBLE) tolerance = 1e-10;
  if (dtype == DT_FLOAT16) tolerance = 0x1p-11;
  if (dtype == DT_BF16) tolerance = 0x1p-8;
  return std::abs(actual - expected) <= tolerance * std::abs(expected);
}

}  // namespace ge::ir
