#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_RULES_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_RULES_H_

#include <initializer_list>
#include <map>
#include <string_view>

#include "adapters/onnx_export/context.h"  // IWYU pragma: export

namespace ge::onnx_export {

// How one of our ops is written. It has one of the first three members.
struct Rule {
  Value* (*one_result)(Context&) = nullptr;
  Values (*many_results)(Context&) = nullptr;
  std::string_view refusal;

  // The data types that the lowering takes. A node of another type computes in
  // a wider one of these, between casts. A type that ONNX allows is left out if
  // ONNX Runtime has a kernel only for a wider one.
  TypeSet types = kAllTypes;
};

// The rule for each built-in op, by its name.
class Rules {
 public:
  using Names = std::initializer_list<std::string_view>;

  static const Rules& Get();

  void Add(Names ops, Value* (*lower)(Context&), TypeSet types = kAllTypes);
  void Add(Names ops, Values (*lower)(Context&), TypeSet types = kAllTypes);
  void Refuse(Names ops, std::string_view reason);

  // Null for a custom op.
  const Rule* Find(std::string_view op) const;

 private:
  std::map<std::string_view, Rule> rules_;
};

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_RULES_H_
