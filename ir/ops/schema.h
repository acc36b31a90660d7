#ifndef GEARSHIFT_IR_OPS_SCHEMA_H_
#define GEARSHIFT_IR_OPS_SCHEMA_H_

#include <string>
#include <string_view>
#include <vector>

#include "ir/ops/attribute_visitor.h"
#include "ir/ops/registry.h"

namespace ge::ir {

struct OperandSchema {
  std::string_view name;
  bool optional = false;
  bool variadic = false;    // The name stands for any number of operands.
  bool sets_shape = false;  // The result's shape depends on its contents.
};

// What a user must know to make a node of an op. The views stay valid for the
// life of the process.
struct OpSchema {
  std::string_view name;
  std::string_view meaning;
  std::vector<OperandSchema> operands;
  std::vector<AttributeSchema> attributes;
};

OpSchema SchemaOf(const OpDefinition& op);

// Of a built-in or a custom op. Null if there is none of that name.
const OpTraits* FindTraits(std::string_view name);
// Of the built-in ops and the custom ones, sorted.
std::vector<std::string_view> OpNames();
// NearestNames() among those, and the error for a name that is none of them.
std::string NearestOps(std::string_view name);
absl::Status UnknownOp(std::string_view name);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SCHEMA_H_
