#include "ir/ops/schema.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/nearest.h"
#include "ir/ops/custom.h"

namespace ge::ir {
namespace {

std::vector<OperandSchema> OperandSchemas(const OpTraits& traits) {
  std::vector<OperandSchema> operands;
  for (std::string_view rest = traits.operands; !rest.empty();) {
    const size_t comma = rest.find(", ");
    const std::string_view item = rest.substr(0, comma);
    rest = comma == std::string_view::npos ? "" : rest.substr(comma + 2);
    operands.push_back(
        {.name = item.substr(0, item.find_first_of("?.")),
         .optional = item.ends_with('?'),
         .variadic = item.ends_with("..."),
         .sets_shape = (traits.shape_operands >> operands.size() & 1) != 0});
  }
  return operands;
}

}  // namespace

OpSchema SchemaOf(const OpDefinition& op) {
  return {.name = op.traits->name,
          .meaning = op.traits->meaning,
          .operands = OperandSchemas(*op.traits),
          .attributes = op.attributes()};
}

const OpTraits* FindTraits(std::string_view name) {
  const OpDefinition* builtin = FindOp(name);
  return builtin != nullptr ? builtin->traits : FindCustomTraits(name);
}

std::vector<std::string_view> OpNames() {
  std::vector<std::string_view> names = CustomOpNames();
  for (const OpDefinition& op : BuiltinOps()) names.push_back(op.traits->name);
  std::ranges::sort(names);
  return names;
}

std::string NearestOps(std::string_view name) {
  return NearestNames(name, OpNames());
}

absl::Status UnknownOp(std::string_view name) {
  return NotFound("unknown op ", Quoted(name), "; ", NearestOps(name));
}

}  // namespace ge::ir
