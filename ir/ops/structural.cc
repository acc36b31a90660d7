#include "ir/ops/structural.h"

#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "graph/graph.h"
#include "ir/ops/op_adapter.h"

namespace ge::ir {

absl::StatusOr<Types> Fused::Infer(const Operands& in) const {
  if (!body) return InvalidArgument("attribute \"body\" is required");
  return InferGraph(*body, in);
}

absl::Status Fused::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(Data results, EvaluateGraph(*body, in));
  std::ranges::move(results, out.begin());
  return absl::OkStatus();
}

absl::StatusOr<Types> Opaque::Infer(const Operands& /*in*/) const {
  if (results < 1 || results > kMaxResults) {
    return InvalidArgument("expected 1 to ", kMaxResults, " results, got ",
                           results);
  }
  return Types(results);
}

absl::Status Opaque::Reference(Arguments /*in*/, Results /*out*/) const {
  return Unimplemented("operator ", type, " is not supported");
}

void AddStructuralOps(OpDefinitions& ops) { AddOps<Fused, Opaque>(ops); }

}  // namespace ge::ir
