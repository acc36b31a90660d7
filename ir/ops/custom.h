#ifndef GEARSHIFT_IR_OPS_CUSTOM_H_
#define GEARSHIFT_IR_OPS_CUSTOM_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/op.h"

// Ops that the host program adds. MakeOp(), and so every reader of graphs,
// knows them by name once they are registered.
namespace ge::ir {

struct CustomAttribute {
  std::string name;
  // It also tells the kind. A tensor's is a GraphPtr, which may be null if the
  // attribute is required.
  AttributeValue default_value;
  bool required = false;
  std::string meaning;
  std::vector<std::string> choices;  // If any, the strings that it may be.
};

struct CustomOpDefinition {
  std::string name;
  int min_operands = 1;
  int max_operands = 1;
  // These work as in Op. Their first argument holds the attributes.
  std::function<absl::StatusOr<Types>(const Op&, const Operands&)> infer;
  std::function<absl::Status(const Op&, Arguments, Results)> reference;
  // Without a list, the op takes any attributes.
  std::optional<std::vector<CustomAttribute>> attributes;
  std::string meaning;
};

// Registers the op for the life of the process. Refuses a name that is taken.
absl::Status RegisterCustomOp(CustomOpDefinition definition);

// These are null if no custom op has that name, and otherwise stay valid.
const CustomOpDefinition* FindCustomOp(std::string_view name);
const OpTraits* FindCustomTraits(std::string_view name);
inline bool IsCustomOp(std::string_view name) {
  return FindCustomOp(name) != nullptr;
}
std::vector<std::string_view> CustomOpNames();

// `name` must be that of a custom op. Its attributes cannot be graphs, but can
// be tensors as in ir/ops/tensor_attribute.h. The op has all that it declares,
// with defaults for those that are not given.
absl::StatusOr<OpPtr> MakeCustomOp(std::string_view name,
                                   const Attributes& attributes);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CUSTOM_H_
