#ifndef GEARSHIFT_IR_OPS_ATTRIBUTE_VISITOR_H_
#define GEARSHIFT_IR_OPS_ATTRIBUTE_VISITOR_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "graph/attribute.h"
#include "graph/types.h"

namespace ge::ir {

struct AttributeSchema {
  std::string name;
  AttributeValue default_value;
  std::string_view meaning;
  std::vector<std::string_view> choices;  // Empty unless it is an enum.
};

// An op names and explains its fields once, in `void Fields(AttributeVisitor&
// visit)`. That one list drives files, text, the public builder, equality,
// hashing and docs/operators.md.
class AttributeVisitor {
 public:
  // Collects the fields.
  AttributeVisitor() = default;
  // Sets those fields that `source` has.
  explicit AttributeVisitor(const Attributes& source) : source_(&source) {}
  // Appends each field to `schemas`, with its present value as the default.
  explicit AttributeVisitor(std::vector<AttributeSchema>* schemas)
      : schemas_(schemas) {}

  // `meaning` is a string literal of whole sentences.
  template <typename T>
  void operator()(std::string_view name, T& field, std::string_view meaning) {
    VisitField(name, field);
    if (schemas_ != nullptr) DescribeLastField(meaning, {});
  }

  // Visits an enum whose enumerators count from 0 and are spelled `names`.
  template <typename Enum>
  void operator()(std::string_view name, Enum& field,
                  std::initializer_list<std::string_view> names,
                  std::string_view meaning) {
    field = static_cast<Enum>(Choose(name, static_cast<size_t>(field), names));
    if (schemas_ != nullptr) DescribeLastField(meaning, names);
  }

  const Attributes& fields() const { return fields_; }
  // After collecting: the fields that differ from those `defaults` collected.
  Attributes Changed(const AttributeVisitor& defaults) const;
  // After setting: fails on a wrong value, or an attribute that no field took.
  absl::Status Finish() const;

 private:
  void VisitField(std::string_view name, int64_t& field);
  void VisitField(std::string_view name, bool& field);
  void VisitField(std::string_view name, double& field);
  void VisitField(std::string_view name, std::string& field);
  void VisitField(std::string_view name, std::vector<int64_t>& field);
  void VisitField(std::string_view name, std::vector<double>& field);
  void VisitField(std::string_view name, std::vector<std::string>& field);
  void VisitField(std::string_view name, Dims& field);
  void VisitField(std::string_view name, GraphPtr& field);
  void VisitField(std::string_view name, DataType& field);
  void VisitField(std::string_view name, Format& field);

  template <typename T>
  void Visit(std::string_view name, T& field);
  template <typename T, typename Parser>
  void VisitAsText(std::string_view name, T& field, std::string text,
                   Parser parse);
  size_t Choose(std::string_view name, size_t index,
                std::span<const std::string_view> names);
  void DescribeLastField(std::string_view meaning,
                         std::span<const std::string_view> choices);

  const Attributes* source_ = nullptr;
  std::vector<AttributeSchema>* schemas_ = nullptr;
  Attributes fields_;
  absl::Status status_;
};

// Numbers are compared by their bits, graphs by identity.
bool Identical(const AttributeValue& a, const AttributeValue& b);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ATTRIBUTE_VISITOR_H_
