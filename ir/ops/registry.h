#ifndef GEARSHIFT_IR_OPS_REGISTRY_H_
#define GEARSHIFT_IR_OPS_REGISTRY_H_

#include <string_view>
#include <vector>

#include "graph/op.h"

namespace ge::ir {

struct AttributeSchema;

// How to make and describe the built-in op of one name.
struct OpDefinition {
  const OpTraits* traits;
  OpPtr (*from_struct)(const void* op);
  absl::StatusOr<OpPtr> (*from_attributes)(const Attributes& attributes);
  std::vector<AttributeSchema> (*attributes)();
};
using OpDefinitions = std::vector<OpDefinition>;

// Every built-in op, sorted by name.
const OpDefinitions& BuiltinOps();

// Returns null if no built-in op has that name.
const OpDefinition* FindOp(std::string_view name);

// Refuses an unknown op, an unknown attribute and a wrong value, by name.
absl::StatusOr<OpPtr> MakeOp(std::string_view name,
                             const Attributes& attributes);

template <typename T>
concept OpStruct = requires { T::kTraits.name; };

template <OpStruct T>
OpPtr MakeOp(const T& op) {
  static const OpDefinition* const kDefinition = FindOp(T::kTraits.name);
  return kDefinition->from_struct(&op);
}

// Whether both are the same op, with identical attributes.
bool Identical(const Op& a, const Op& b);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_REGISTRY_H_
