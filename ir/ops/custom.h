#ifndef GEARSHIFT_IR_OPS_CUSTOM_H_
#define GEARSHIFT_IR_OPS_CUSTOM_H_

#include <functional>
#include <string>
#include <string_view>

#include "graph/op.h"

// Ops that the host program adds. MakeOp(), and so every reader of graphs,
// knows them by name once they are registered.
namespace ge::ir {

struct CustomOpDefinition {
  std::string name;
  int min_operands = 1;
  int max_operands = 1;
  // These work as in Op. Their first argument holds the attributes.
  std::function<absl::StatusOr<Types>(const Op&, const Operands&)> infer;
  std::function<absl::Status(const Op&, Arguments, Results)> reference;
};

// Registers the op for the life of the process. Refuses a name that is taken.
absl::Status RegisterCustomOp(CustomOpDefinition definition);

bool IsCustomOp(std::string_view name);

// `name` must be that of a custom op. It takes any attributes but graphs, and
// tensors as in ir/ops/tensor_attribute.h.
absl::StatusOr<OpPtr> MakeCustomOp(std::string_view name,
                                   const Attributes& attributes);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_CUSTOM_H_
