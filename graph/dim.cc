#include "graph/dim.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/checked_math.h"
#include "base/strings.h"

namespace ge::ir {

// What a polynomial cannot look into: a symbol, or a function of Dims.
struct Atom {
  enum Kind { kSymbol, kDiv, kMin, kMax, kBroadcast };
  Kind kind;
  std::string text;  // Canonical: equal atoms have equal text.
  std::string name;
  Dims arguments;
};
using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient;
  std::vector<AtomPtr> factors;  // Sorted. None in the constant term.
};
using Terms = std::vector<Term>;

namespace {

// Bounds the cost of every operation, and the depth of every recursion.
constexpr size_t kMaxTextLength = 400;

bool Before(const AtomPtr& a, const AtomPtr& b) { return a->text < b->text; }

// Orders terms by their factors, the constant term last.
bool TermBefore(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) {
    return a.factors.size() > b.factors.size();
  }
  return std::ranges::lexicographical_compare(a.factors, b.factors, Before);
}

std::string Format(const Terms& terms) {
  std::string text;
  for (const Term& term : terms) {
    if (!text.empty() && term.coefficient > 0) text += '+';
    if (term.factors.empty()) {
      StrAppend(text, term.coefficient);
    } else if (term.coefficient == -1) {
      text += '-';
    } else if (term.coefficient != 1) {
      text += StrCat(term.coefficient, "*");
    }
    text +=
        StrJoin(term.factors, "*", [](const AtomPtr& a) { return a->text; });
  }
  return text;
}

}  // namespace

// The canonical form of a Dim that is neither constant nor unknown.
struct Polynomial {
  Terms terms;
  std::string text;

  static const Polynomial* Of(const Dim& dim) { return dim.expression_.get(); }

  static Dim Sum(Terms terms) {
    std::ranges::sort(terms, TermBefore);
    Terms merged;
    for (Term& term : terms) {
      if (merged.empty() || TermBefore(merged.back(), term)) {
        merged.push_back(std::move(term));
        continue;
      }
      const auto sum = CheckedAdd(merged.back().coefficient, term.coefficient);
      if (!sum) return {};
      merged.back().coefficient = *sum;
    }
    std::erase_if(merged, [](const Term& t) { return t.coefficient == 0; });
    if (merged.empty()) return 0;
    if (merged[0].factors.empty()) return merged[0].coefficient;

    std::string text = Format(merged);
    Dim dim;
    if (text.size() > kMaxTextLength) return dim;
    dim.expression_ = std::make_shared<const Polynomial>(
        Polynomial{std::move(merged), std::move(text)});
    return dim;
  }
};

namespace {

// For a Dim that is not unknown.
Terms TermsOf(const Dim& dim) {
  return dim.is_constant() ? Terms{{dim.value(), {}}}
                           : Polynomial::Of(dim)->terms;
}

Dim FromAtom(Atom atom) {
  return Polynomial::Sum(
      {{1, {std::make_shared<const Atom>(std::move(atom))}}});
}

// The atom of that kind which `dim` is, or null.
const Atom* AsAtom(const Dim& dim, Atom::Kind kind) {
  const Polynomial* polynomial = Polynomial::Of(dim);
  if (polynomial == nullptr || polynomial->terms.size() != 1) return nullptr;
  const Term& term = polynomial->terms[0];
  const bool lone = term.coefficient == 1 && term.factors.size() == 1;
  return lone && term.factors[0]->kind == kind ? term.factors[0].get()
                                               : nullptr;
}

Dim Call(Atom::Kind kind, std::string_view name, Dim a, Dim b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  if (kind != Atom::kDiv && ToString(b) < ToString(a)) std::swap(a, b);
  return FromAtom({.kind = kind,
                   .text = StrCat(name, "(", a, ",", b, ")"),
                   .arguments = {a, b}});
}

bool IsIdentifier(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name[0]) &&
         std::ranges::all_of(
             name, [](char c) { return absl::ascii_isalnum(c) || c == '_'; });
}

bool IsNonNegativeAtom(const AtomPtr& atom) {
  if (atom->kind == Atom::kMax) {
    return std::ranges::any_of(atom->arguments, IsNonNegative);
  }
  return atom->kind == Atom::kBroadcast ||
         std::ranges::all_of(atom->arguments, IsNonNegative);
}

// Whether a <= b, looking one level into min and max.
bool AtMost(const Dim& a, const Dim& b) {
  if (IsNonNegative(b - a)) return true;
  const Atom* min = AsAtom(a, Atom::kMin);
  const Atom* max = AsAtom(b, Atom::kMax);
  const auto below_b = [&](const Dim& x) { return IsNonNegative(b - x); };
  const auto above_a = [&](const Dim& x) { return IsNonNegative(x - a); };
  return (min != nullptr && std::ranges::any_of(min->arguments, below_b)) ||
         (max != nullptr && std::ranges::any_of(max->arguments, above_a));
}

// Whether broadcasting `part` against `whole` must give `whole`.
bool Absorbs(const Dim& whole, const Dim& part) {
  if (part == 1 || part == whole) return true;
  if (whole.is_constant()) return whole != 1;
  if (const Atom* both = AsAtom(whole, Atom::kBroadcast)) {
    if (std::ranges::count(both->arguments, part) > 0) return true;
  }
  // min(n, limit) is 1 where n is.
  const Atom* min = AsAtom(part, Atom::kMin);
  return min != nullptr && std::ranges::count(min->arguments, whole) > 0 &&
         std::ranges::any_of(min->arguments,
                             [](const Dim& x) { return x.value() >= 1; });
}

// Moves the multiples of `divisor` from `terms` into the quotient.
Dim TakeQuotient(Terms& terms, const Term& divisor) {
  Terms quotient;
  for (Term& term : terms) {
    if (!std::ranges::includes(term.factors, divisor.factors, Before)) continue;
    const int64_t rest = term.coefficient % divisor.coefficient;
    if (rest != 0 && !term.factors.empty()) continue;
    quotient.push_back({FloorDiv(term.coefficient, divisor.coefficient), {}});
    std::ranges::set_difference(term.factors, divisor.factors,
                                std::back_inserter(quotient.back().factors),
                                Before);
    term.coefficient = rest < 0 ? rest + divisor.coefficient : rest;
  }
  return Polynomial::Sum(std::move(quotient));
}

// div(div(x, a) + k, b) => div(x + k * a, a * b), which keeps the extents along
// a chain of strided convolutions short.
Dim DivideRemainder(const Dim& rest, const Dim& divisor) {
  if (rest == 0 || (rest.is_constant() && divisor.is_constant())) return 0;
  if (!rest.is_unknown() && divisor.is_constant()) {
    const Term last = TermsOf(rest).back();
    const int64_t k = last.factors.empty() ? last.coefficient : 0;
    const Atom* inner = AsAtom(rest - k, Atom::kDiv);
    if (inner != nullptr && inner->arguments[1].is_constant()) {
      const Dim& a = inner->arguments[1];
      return DivideDown(inner->arguments[0] + k * a, a * divisor);
    }
  }
  return Call(Atom::kDiv, "div", rest, divisor);
}

Dim FromChecked(std::optional<int64_t> value) {
  return value ? Dim(*value) : Dim();
}

}  // namespace

Dim Dim::Symbol(std::string name) {
  std::string text = IsIdentifier(name) ? name : Quoted(name);
  return FromAtom({Atom::kSymbol, std::move(text), std::move(name), {}});
}

std::optional<std::string_view> Dim::symbol() const {
  const Atom* atom = AsAtom(*this, Atom::kSymbol);
  if (atom == nullptr) return std::nullopt;
  return atom->name;
}

std::vector<std::string> Dim::Symbols() const {
  std::vector<std::string> names;
  Substitute([&](std::string_view name) {
    if (std::ranges::count(names, name) == 0) names.emplace_back(name);
    return Dim();
  });
  return names;
}

Dim Dim::Substitute(absl::FunctionRef<Dim(std::string_view)> value_of) const {
  if (!expression_) return *this;
  const auto substitute = [&](const Atom& atom) {
    if (atom.kind == Atom::kSymbol) return value_of(atom.name);
    const Dim a = atom.arguments[0].Substitute(value_of);
    const Dim b = atom.arguments[1].Substitute(value_of);
    if (atom.kind == Atom::kDiv) return DivideDown(a, b);
    if (atom.kind == Atom::kMin) return Smaller(a, b);
    return atom.kind == Atom::kMax ? Larger(a, b) : BroadcastExtent(a, b);
  };
  Dim sum = 0;
  for (const Term& term : expression_->terms) {
    Dim product = term.coefficient;
    for (const AtomPtr& atom : term.factors) {
      product = product * substitute(*atom);
    }
    sum = sum + product;
  }
  return sum;
}

bool operator==(const Dim& a, const Dim& b) {
  if (a.is_constant_ && b.is_constant_) return a.value_ == b.value_;
  return a.expression_ && b.expression_ &&
         a.expression_->text == b.expression_->text;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    return FromChecked(CheckedAdd(a.value(), b.value()));
  }
  if (a.is_unknown() || b.is_unknown()) return {};
  Terms terms = TermsOf(a);
  std::ranges::move(TermsOf(b), std::back_inserter(terms));
  return Polynomial::Sum(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) { return a + b * -1; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    return FromChecked(CheckedMul(a.value(), b.value()));
  }
  if (a == 0 || b == 0) return 0;
  if (a.is_unknown() || b.is_unknown()) return {};
  Terms terms;
  const Terms right_terms = TermsOf(b);
  for (const Term& left : TermsOf(a)) {
    for (const Term& right : right_terms) {
      const auto coefficient = CheckedMul(left.coefficient, right.coefficient);
      if (!coefficient) return {};
      terms.push_back({*coefficient, {}});
      std::ranges::merge(left.factors, right.factors,
                         std::back_inserter(terms.back().factors), Before);
    }
  }
  return Polynomial::Sum(std::move(terms));
}

Dim DivideDown(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return {};
  if (b.is_constant() && b.value() <= 0) return {};
  if (a.is_constant() && b.is_constant()) return FloorDiv(a.value(), b.value());
  if (a == b) return 1;
  const Terms divisor = TermsOf(b);
  if (divisor.size() != 1 || divisor[0].coefficient < 0) {
    return Call(Atom::kDiv, "div", a, b);
  }
  Terms rest = TermsOf(a);
  const Dim quotient = TakeQuotient(rest, divisor[0]);
  return quotient + DivideRemainder(Polynomial::Sum(std::move(rest)), b);
}

Dim DivideUp(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.value() > 0) return CeilDiv(a.value(), b.value());
  return DivideDown(a + b - 1, b);
}

Dim Smaller(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::min(a.value(), b.value());
  // No extent comes near the end of int64, which exporters use for "no bound".
  if (b == INT64_MAX || AtMost(a, b)) return a;
  if (a == INT64_MAX || AtMost(b, a)) return b;
  return Call(Atom::kMin, "min", a, b);
}

Dim Larger(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::max(a.value(), b.value());
  if (AtMost(b, a)) return a;
  return AtMost(a, b) ? b : Call(Atom::kMax, "max", a, b);
}

Dim BroadcastExtent(const Dim& a, const Dim& b) {
  if (Absorbs(a, b)) return a;
  return Absorbs(b, a) ? b : Call(Atom::kBroadcast, "broadcast", a, b);
}

Dim Product(std::span<const Dim> dims) {
  return std::accumulate(dims.begin(), dims.end(), Dim(1), std::multiplies());
}

bool IsNonNegative(const Dim& dim) {
  const Polynomial* polynomial = Polynomial::Of(dim);
  if (polynomial == nullptr) return dim.value() >= 0;
  return std::ranges::all_of(polynomial->terms, [](const Term& term) {
    return term.coefficient > 0 &&
           std::ranges::all_of(term.factors, IsNonNegativeAtom);
  });
}

bool Differ(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a.value() != b.value();
  return IsNonNegative(a - b - 1) || IsNonNegative(b - a - 1);
}

std::string ToString(const Dim& dim) {
  if (dim.is_constant()) return std::to_string(dim.value());
  return dim.is_unknown() ? "?" : Polynomial::Of(dim)->text;
}

Dims ToDims(std::span<const int64_t> values) {
  return {values.begin(), values.end()};
}

std::optional<std::vector<int64_t>> ToConstants(std::span<const Dim> dims) {
  std::vector<int64_t> values;
  values.reserve(dims.size());
  for (const Dim& dim : dims) {
    if (!dim.is_constant()) return std::nullopt;
    values.push_back(dim.value());
  }
  return values;
}

}  // namespace ge::ir
