#include "ir/ops/attribute_visitor.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "graph/data_type.h"
#include "graph/format_names.h"

namespace ge::ir {
namespace {

std::string_view KindOf(const AttributeValue& value) {
  constexpr std::array<std::string_view,
                       std::variant_size_v<AttributeValue::variant>>
      kKinds = {
          "an integer",           "a number",           "a string",
          "a list of integers",   "a list of numbers",  "a list of strings",
          "a list of dimensions", "a graph or a tensor"};
  return kKinds[value.index()];
}

// Text cannot tell 1 from 1.0, or one empty list from another, so integers are
// accepted wherever they make sense.
template <typename T>
std::optional<T> Convert(const AttributeValue& value) {
  if (const T* exact = std::get_if<T>(&value)) return *exact;
  const auto* integer = std::get_if<int64_t>(&value);
  const auto* integers = std::get_if<std::vector<int64_t>>(&value);
  if constexpr (std::same_as<T, double>) {
    if (integer) return static_cast<double>(*integer);
  } else if constexpr (std::same_as<T, std::vector<int64_t>>) {
    if (integer) return T{*integer};
  } else if constexpr (std::same_as<T, std::vector<double>> ||
                       std::same_as<T, Dims>) {
    if (integers) return T(integers->begin(), integers->end());
  } else if constexpr (std::same_as<T, std::vector<std::string>>) {
    if (integers && integers->empty()) return T();
  }
  return std::nullopt;
}

bool SameBits(double a, double b) {
  return std::bit_cast<uint64_t>(a) == std::bit_cast<uint64_t>(b);
}

}  // namespace

template <typename T>
void AttributeVisitor::Visit(std::string_view name, T& field) {
  fields_.push_back({std::string(name), field});
  if (source_ == nullptr) return;
  const auto given = std::ranges::find(*source_, name, &Attribute::name);
  if (given == source_->end()) return;
  if (std::optional<T> value = Convert<T>(given->value)) {
    field = *std::move(value);
    return;
  }
  status_.Update(InvalidArgument("attribute ", Quoted(name), " must be ",
                                 KindOf(field), ", got ",
                                 KindOf(given->value)));
}

template <typename T, typename Parser>
void AttributeVisitor::VisitAsText(std::string_view name, T& field,
                                   std::string text, Parser parse) {
  Visit(name, text);
  if (source_ == nullptr) return;
  const absl::StatusOr<T> parsed = parse(text);
  if (parsed.ok()) field = *parsed;
  status_.Update(
      WithContext(parsed.status(), StrCat("attribute ", Quoted(name))));
}

void AttributeVisitor::VisitField(std::string_view name, int64_t& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name, double& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name, std::string& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name,
                                  std::vector<int64_t>& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name,
                                  std::vector<double>& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name,
                                  std::vector<std::string>& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name, Dims& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name, GraphPtr& field) {
  Visit(name, field);
}
void AttributeVisitor::VisitField(std::string_view name, DataType& field) {
  VisitAsText(name, field, ShortName(field), ParseDataType);
}
void AttributeVisitor::VisitField(std::string_view name, Format& field) {
  VisitAsText(name, field, ToString(field), ParseFormat);
}

void AttributeVisitor::VisitField(std::string_view name, bool& field) {
  int64_t number = field ? 1 : 0;
  Visit(name, number);
  field = number != 0;
  if (number != 0 && number != 1) {
    status_.Update(InvalidArgument("attribute ", Quoted(name),
                                   " must be 0 or 1, got ", number));
  }
}

size_t AttributeVisitor::Choose(std::string_view name, size_t index,
                                std::span<const std::string_view> names) {
  VisitAsText(name, index, std::string(names[index]),
              [&](std::string_view text) -> absl::StatusOr<size_t> {
                const auto found = std::ranges::find(names, text);
                if (found != names.end()) return found - names.begin();
                return InvalidArgument("expected one of ", StrJoin(names, ", "),
                                       ", got ", Quoted(text));
              });
  return index;
}

void AttributeVisitor::DescribeLastField(
    std::string_view meaning, std::span<const std::string_view> choices) {
  const auto& [name, value] = fields_.back();
  schemas_->push_back({name, value, meaning, {choices.begin(), choices.end()}});
}

Attributes AttributeVisitor::Changed(const AttributeVisitor& defaults) const {
  Attributes changed;
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (!Identical(fields_[i].value, defaults.fields_[i].value)) {
      changed.push_back(fields_[i]);
    }
  }
  return changed;
}

absl::Status AttributeVisitor::Finish() const {
  for (const Attribute& given : *source_) {
    if (std::ranges::count(fields_, given.name, &Attribute::name) == 0) {
      const std::string known =
          StrJoin(fields_, ", ", [](const Attribute& a) { return a.name; });
      return InvalidArgument("unknown attribute ", Quoted(given.name),
                             "; expected ", known.empty() ? "none" : known);
    }
    if (std::ranges::count(*source_, given.name, &Attribute::name) > 1) {
      return InvalidArgument("attribute ", Quoted(given.name), " is repeated");
    }
  }
  return status_;
}

bool Identical(const AttributeValue& a, const AttributeValue& b) {
  if (a.index() != b.index()) return false;
  if (const auto* number = std::get_if<double>(&a)) {
    return SameBits(*number, std::get<double>(b));
  }
  if (const auto* numbers = std::get_if<std::vector<double>>(&a)) {
    return std::ranges::equal(*numbers, std::get<std::vector<double>>(b),
                              SameBits);
  }
  return a == b;
}

}  // namespace ge::ir
