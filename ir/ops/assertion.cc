#include "ir/ops/assertion.h"

#include <algorithm>

#include "ir/builder.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {

// The elements of x are not passed on, or passes would fold the check away.
absl::StatusOr<ValueType> Assert::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireDataType(in[1], DT_BOOL, "the condition"));
  if (in[1].elements && std::ranges::count(*in[1].elements, Dim(0)) > 0) {
    return InvalidArgument(message);
  }
  return TensorLike(in[0]);
}

absl::Status Assert::Reference(Arguments in, Results out) const {
  if (std::count(in[1].bytes(), in[1].bytes() + in[1].count(), 0) > 0) {
    return InvalidArgument(message);
  }
  std::copy_n(in[0].bytes(), in[0].count() * ElementSize(in[0].dtype()),
              out[0].mutable_bytes());
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Fail::Infer(const Operands& /*in*/) const {
  return ValueType{.dtype = dtype,
                   .shape = ranked ? std::optional(shape) : std::nullopt,
                   .is_sequence = sequence,
                   .is_optional = optional};
}

absl::Status Fail::Reference(Arguments /*in*/, Results /*out*/) const {
  return InvalidArgument(message);
}

Graph FailingLike(const Graph& model, const std::string& message) {
  Graph graph;
  Builder b(graph);
  for (const Input& input : model.inputs()) {
    graph.AddInput(input.value->name, input.value->type);
  }
  for (const auto& [name, value] : model.outputs()) {
    const ValueType& type = value->type;
    const Fail op = {.message = message,
                     .dtype = type.dtype,
                     .ranked = type.shape.has_value(),
                     .shape = type.shape.value_or(Dims()),
                     .sequence = type.is_sequence,
                     .optional = type.is_optional};
    graph.AddOutput(name, b.Emit(op, {}));
  }
  return graph;
}

void AddAssertionOps(OpDefinitions& ops) { AddOps<Assert, Fail>(ops); }

}  // namespace ge::ir
